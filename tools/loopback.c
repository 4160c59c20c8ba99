/* Preloaded into the mini cluster and its containers: a bind to INADDR_ANY binds to the
 * loopback address instead. The shuffle handler and the application master have no such setting. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG requested, socklen_t length) {
  const struct sockaddr *address = requested.__sockaddr__;
  struct sockaddr_in local;
  if (address->sa_family == AF_INET && requested.__sockaddr_in__->sin_addr.s_addr == htonl(INADDR_ANY)) {
    local = *requested.__sockaddr_in__;
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = (const struct sockaddr *)&local;
  }
  return (int)syscall(SYS_bind, socket, address, length);
}
