/*
 * idle_clients SOCKET N [replica]: logs in to a MariaDB or MySQL that needs no password, N times,
 * and stays. A replica asks for the binary log, and takes all of it.
 */
#include "target.h"

#include <sys/socket.h>
#include <sys/un.h>

static void *drain(void *fd)
{
    char bytes[4096];
    while (read((int)(long)fd, bytes, sizeof(bytes)) > 0)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc >= 3, "usage");
    begin();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
    /* Length and sequence; protocol 4.1 with no password; packet limit; charset; filler; user. */
    static const unsigned char login[42] = {
        38, 0, 0, 1, 0x01, 0x82, [11] = 1, 8, [36] = 'r', 'o', 'o', 't'};
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        unsigned char packet[512];
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        require(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0, "connect");
        require(read(fd, packet, sizeof(packet)) > 0 && write(fd, login, sizeof(login)) > 0 &&
                    read(fd, packet, sizeof(packet)) > 4 && packet[4] == 0,
                "login");
        static const unsigned char dump[] = {11, 0, 0, 0, 0x12, 4, [11] = 77, 0, 0, 0};
        if (argc > 3 && write(fd, dump, sizeof(dump)) > 0)
            pthread_create(&(pthread_t){0}, NULL, drain, (void *)(long)fd);
    }
    serve(NULL);
    return 0;
}
