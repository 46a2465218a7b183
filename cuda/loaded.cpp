#include "cuda/loaded.hpp"

#include <algorithm>
#include <utility>

#include "cuda/backend.hpp"

namespace softmargin::cuda {

Loaded::Loaded(std::shared_ptr<const solver::Encoding> encoding, int ordinal, int multiprocessors,
               std::size_t budget, const Tuning& tuning)
    : Engine(std::move(encoding)),
      plan_(this->encoding(), tuning),
      device_{ordinal, multiprocessors, tuning, Memory(budget), plan_.rows + plan_.variables},
      rows_to_come_(plan_.rows) {
  device_.memory.require(plan_.total());
}

Loaded::~Loaded() {
  discard(cudaSetDevice(device_.ordinal));
}

std::vector<solver::Precision> Loaded::precisions() const {
  return ladder(encoding(), device_.tuning);
}

std::unique_ptr<solver::Backend> Loaded::start(std::vector<solver::Variable> variables, int groups,
                                               solver::Arithmetic arithmetic) {
  device_.enter();
  return start_backend(*this, lease(variables_bytes(encoding(), variables.size())), variables, groups,
                       arithmetic);
}

const DeviceRows& Loaded::rows(Element element, Workspace& workspace) {
  const std::lock_guard lock(mutex_);
  auto& rows = rows_.at(static_cast<std::size_t>(element));
  if (!rows) {
    rows.emplace(encoding(), element, workspace);
    rows_to_come_ -= std::min(rows_to_come_, rows_bytes(encoding(), element));
    update_reserve();
  }
  return *rows;
}

std::shared_ptr<Workspace> Loaded::lease(std::size_t claim) {
  const std::thread::id user = std::this_thread::get_id();
  std::unique_lock lock(mutex_);
  const auto fits = [&] {
    return device_.memory.available() >=
           rows_to_come_ + claims_ + claim + (idle_.empty() ? plan_.scratch : 0);
  };
  // A thread that holds a workspace must not wait: others may be waiting for it.
  returned_.wait(lock, [&] { return fits() || users_.empty() || std::ranges::contains(users_, user); });
  while (!fits() && idle_.size() > 1) {
    idle_.pop_back();
  }

  idle_.reserve(idle_.size() + users_.size() + 1);  // so that giving one back cannot fail
  if (idle_.empty()) {
    device_.reserve += claim;
    idle_.push_back(std::make_unique<Workspace>(device_, plan_.scratch, plan_.extra_scratch));
  }
  users_.push_back(user);
  claims_ += claim;
  update_reserve();
  Workspace* workspace = idle_.back().release();
  idle_.pop_back();
  lock.unlock();
  return {workspace, [this, user, claim](Workspace* used) {
            const std::lock_guard returning(mutex_);
            idle_.emplace_back(used);
            users_.erase(std::ranges::find(users_, user));
            claims_ -= claim;
            update_reserve();
            returned_.notify_all();
          }};
}

void Loaded::update_reserve() {
  device_.reserve = rows_to_come_ + std::max(plan_.variables, claims_);
}

}  // namespace softmargin::cuda
