/* idle_clients SOCKET N: logs in to a MariaDB that checks no passwords, N times, and stays. */
#include "target.h"

#include <sys/socket.h>
#include <sys/un.h>

int main(int argc, char **argv)
{
    require(argc == 3, "usage");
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
    }
    serve(NULL);
    return 0;
}
