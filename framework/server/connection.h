#pragma once

#include <semaphore>

#include "framework/server/http.h"
#include "framework/system/bell.h"

namespace weft {

constexpr size_t kMostConnections = 512;
constexpr int kMostLargeBodies = 8;

/// What the connections of a server share.
struct Commons {
  HttpServer::Handler handler;
  Bell closing;
  std::counting_semaphore<> large_bodies{kMostLargeBodies};
};

/// Answers its requests in turn. What it throws ends this connection, and no other.
void converse(int socket, Commons& commons);

/// Tells it that there are too many.
void turn_away(const Descriptor& socket);

}  // namespace weft
