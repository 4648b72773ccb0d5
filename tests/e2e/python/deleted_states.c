/* deleted_states LIBRARY: workers run each job in a new thread state, which the first thread
 * deletes afterwards. Its memory is then used again. */
#include <dlfcn.h>
#include <semaphore.h>
#include <string.h>

#include "tests/cases/case.h"

#define PY(type, name, ...) ((type(*)())dlsym(python, #name))(__VA_ARGS__)

enum { WORKERS = 2, JOBS = 20 };

static void *python, *interpreter, *job;
static sem_t go[WORKERS], done;

static void *work(void *turn)
{
    for (;; sem_post(&done)) {
        sem_wait(turn);
        job = PY(void *, PyThreadState_New, interpreter);
        PY(void, PyEval_RestoreThread, job);
        CHECK(PY(int, PyRun_SimpleString, "job()") == 0);
        PY(void *, PyEval_SaveThread);
    }
}

int main(UNUSED int count, char **words)
{
    CHECK(python = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL));
    PY(void, Py_Initialize);
    PY(int, PyRun_SimpleString, "import os\ndef job():\n    os.mkdir('made'); os.rmdir('made')");
    interpreter = PY(void *, PyInterpreterState_Main);
    sem_init(&done, 0, 0);
    for (int i = 0; i < WORKERS; i++) {
        sem_init(&go[i], 0, 0);
        start(work, &go[i]);
    }
    for (int i = 0; i < JOBS; i++) {
        void *first = PY(void *, PyEval_SaveThread);
        sem_post(&go[i % WORKERS]);
        sem_wait(&done);
        PY(void, PyEval_RestoreThread, first);
        PY(void, PyThreadState_Clear, job);
        PY(void, PyThreadState_Delete, job);
        for (size_t bytes = 16; i % 4 == 0 && bytes < 600; bytes += 16)
            sink = memset(malloc(bytes), 'A', bytes);
    }
}
