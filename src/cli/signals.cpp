#include "cli/signals.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "io/output_file.hpp"

namespace softmargin::cli {
namespace {

std::atomic<int> received{0};
std::atomic<std::int64_t> received_at_milliseconds{0};
std::atomic<bool> may_be_ended{true};

[[noreturn]] void end_now(int signal) {
  OutputFile::remove_unfinished();
  _exit(exit_status_for(signal));
}

// Some steps never ask whether to stop, such as a write to a full pipe.
void end_if_late(int /*signal*/) {
  if (may_be_ended) {
    end_now(received);
  }
}

// Wrappers such as `timeout` deliver one request twice, so only a later repeat means impatience.
void request_stop(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (std::int64_t first = 0; received_at_milliseconds.compare_exchange_strong(first, milliseconds)) {
    received = signal;
    constexpr itimerval kGrace{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = 500'000}};
    std::signal(SIGALRM, end_if_late);
    setitimer(ITIMER_REAL, &kGrace, nullptr);
  } else if (milliseconds - first >= 1000) {
    end_now(signal);
  }
}

}  // namespace

void handle_signals() {
  std::signal(SIGINT, request_stop);
  std::signal(SIGTERM, request_stop);
  if (std::signal(SIGHUP, request_stop) == SIG_IGN) {  // as nohup leaves it
    std::signal(SIGHUP, SIG_IGN);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void stop_only_on_request() {
  may_be_ended = false;
}

int stop_signal() {
  return received;
}

}  // namespace softmargin::cli
