#pragma once

namespace softmargin::cli {

/// Makes Ctrl-C, SIGTERM and SIGHUP requests to stop; one repeated a second later ends the program at once.
/// Makes a closed pipe and a file size limit errors of the write that meets them.
void handle_signals();

/// Until this is called, a program that has not stopped half a second after a request is ended, and its
/// unfinished outputs are removed. A fit calls it, since it has something to save.
void stop_only_on_request();

/// The signal that asked the program to stop, or 0.
int stop_signal();

/// As shells report it.
constexpr int exit_status_for(int signal) {
  return 128 + signal;
}

}  // namespace softmargin::cli
