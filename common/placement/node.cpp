#include "common/placement/node.hpp"

namespace steplace {

Resources& Resources::operator-=(const Resources& taken) {
  cpus -= taken.cpus;
  memory_mb -= taken.memory_mb;
  for (const auto& [name, count] : taken.gres) gres[name] -= count;
  return *this;
}

const Node& NodeList::at(std::size_t index) const {
  if (all_.size() == size() || index >= size()) return all_.at(index);
  std::vector<Node>& block = blocks_[index / kBlockSize];
  if (block.empty()) block = loader_(index / kBlockSize);
  return block.at(index % kBlockSize);
}

const std::vector<Node>& NodeList::all() const {
  if (all_.size() == size()) return all_;
  std::vector<Node> nodes;
  nodes.reserve(size());
  for (std::size_t block = 0; block * kBlockSize < size(); ++block) {
    for (Node& node : loader_(block)) nodes.push_back(std::move(node));
  }
  return all_ = std::move(nodes);
}

std::vector<Node>& NodeList::edit() {
  static_cast<void>(all());
  kind_of_.clear();
  return all_;
}

}  // namespace steplace
