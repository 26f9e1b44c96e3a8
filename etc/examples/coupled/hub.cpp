// The serial program: it adds up what the two solvers send, and answers both.

#include "mailbox.hpp"

int main() {
  Mailbox& mailbox = open_mailbox();
  const long total = await_value(mailbox.from_solver[0]) + await_value(mailbox.from_solver[1]);
  shm_unlink(mailbox_name().c_str());
  mailbox.answer = total;
  std::printf("hub: total %ld\n", total);
}
