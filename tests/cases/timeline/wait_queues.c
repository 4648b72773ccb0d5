// about: Waits on message queues and System V semaphores are recorded, with their results untouched.
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// sql: select name, extract_arg(arg_set_id, 'debug.errno') is not null from slice where category = 'wait' order by ts => msgsnd 0; msgrcv 0; semtimedop 1; mq_send 0; mq_timedsend 1; mq_receive 0; mq_timedreceive 1
#include <fcntl.h>
#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>

#include "tests/cases/case.h"

int main(void)
{
    struct timespec none = {0};
    struct {
        long kind;
        char text[32];
    } message = {1, "abc"};
    int id = msgget(IPC_PRIVATE, 0600);
    CHECK(msgsnd(id, &message, 3, 0) == 0 && msgrcv(id, &message, sizeof message.text, 0, 0) == 3);
    CHECK(msgctl(id, IPC_RMID, NULL) == 0);

    id = semget(IPC_PRIVATE, 1, 0600);
    CHECK(semtimedop(id, &(struct sembuf){.sem_op = -1}, 1, &none) == -1 && errno == EAGAIN);
    CHECK(semctl(id, 0, IPC_RMID) == 0);

    char *text = message.text;
    sprintf(text, "/case-%d", getpid());
    mqd_t queue = mq_open(text, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
    CHECK(queue >= 0 && mq_unlink(text) == 0 && mq_send(queue, "ab", 2, 0) == 0);
    CHECK(mq_timedsend(queue, "c", 1, 0, &none) == -1 && errno == ETIMEDOUT);
    CHECK(mq_receive(queue, text, 8, NULL) == 2);
    CHECK(mq_timedreceive(queue, text, 8, NULL, &none) == -1 && errno == ETIMEDOUT);
}
