// about: Lookups of hosts, users and groups are recorded, with the reads that they make inside them.
// note: Only /etc/hosts, /etc/passwd and /etc/group are consulted.
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// finding: none
// sql: select name, extract_arg(arg_set_id, 'debug.path'), count(*), count(extract_arg(arg_set_id, 'debug.errno')) from slice where name glob 'get*' and extract_arg(arg_set_id, 'debug.caller') glob 'look_up (*' group by 1, 2 => getaddrinfo host lookup localhost 100 0; getgrgid group lookup 100 0; gethostbyname host lookup localhost 200 0; getnameinfo host lookup 100 0; getpwnam user lookup 100 100; getpwuid user lookup 100 0
// sql: select count(*) >= 100 from slice inside join slice around on inside.parent_id = around.id where inside.name = 'read' and around.name = 'getpwuid' => 1
// except: oldest: before glibc 2.34 a lookup opens its file through a hook, and that is a reopen finding.
#include <arpa/inet.h>
#include <grp.h>
#include <netdb.h>
#include <nss.h>
#include <pwd.h>
#include <string.h>

#include "tests/cases/case.h"

NOINLINE void look_up(void)
{
    struct addrinfo *found, hints = {.ai_family = AF_INET}, numeric = {.ai_flags = AI_NUMERICHOST};
    CHECK(getaddrinfo("localhost", "80", &hints, &found) == 0);
    char text[4096];
    CHECK(getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0, NI_NAMEREQD) ==
          0);
    CHECK(getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0,
                      NI_NUMERICHOST) == 0);
    CHECK(strcmp(text, "127.0.0.1") == 0);
    freeaddrinfo(found);
    CHECK(getaddrinfo("localhost", NULL, &numeric, &found) == EAI_NONAME);

    struct hostent entry, *host;
    int why;
    CHECK(gethostbyname_r("localhost", &entry, text, sizeof text, &host, &why) == 0 && host);
    CHECK(gethostbyname("localhost") && getpwuid(0) && getgrgid(0));
    errno = 0;
    CHECK(!getpwnam("no such user") && errno == 0);
}

int main(void)
{
    CHECK(!__nss_configure_lookup("hosts", "files") && !__nss_configure_lookup("passwd", "files"));
    CHECK(!__nss_configure_lookup("group", "files"));
    for (int i = 0; i < 100; i++)
        look_up();
}
