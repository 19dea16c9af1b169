#include "framework/parallel/mesh.h"

namespace weft {

Mesh::Mesh(Degrees degrees, int64_t rank, Connector connect)
    : degrees_(degrees), rank_(rank), connect_(std::move(connect)) {
  // Now, while no rank is busy with anything else.
  for (const auto group :
       {&Mesh::world, &Mesh::tensor, &Mesh::ulysses, &Mesh::ring, &Mesh::sequence, &Mesh::cfg}) {
    (this->*group)();
  }
}

Group Mesh::line(int64_t stride, int64_t size, const std::string& lane) const {
  if (size == 1) {
    return {};
  }
  const int64_t place = rank_ / stride % size;
  const Members members{rank_ - place * stride, stride, size, lane};
  if (!groups_->contains(members.name())) {
    groups_->emplace(members.name(), connect_(members, place));
  }
  return groups_->at(members.name());
}

int64_t Mesh::sent_bytes() const {
  int64_t bytes = *replayed_bytes_;
  for (const auto& [name, group] : *groups_) {
    bytes += group.sent_bytes();
  }
  return bytes;
}

Mesh Mesh::without_cfg() const {
  Mesh folded = *this;
  folded.degrees_.ring *= std::exchange(folded.degrees_.cfg, 1);
  return folded;
}

}  // namespace weft
