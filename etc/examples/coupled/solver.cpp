// An MPI program:  solver 0|1.  Its rank 0 sends the ranks' sum to the hub, and needs the answer to go on.

#include <mpi.h>
#include <sched.h>

#include "mailbox.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int slot = argc > 1 && std::string(argv[1]) == "1" ? 1 : 0;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  const long own = rank + 1;
  long sum = 0;
  MPI_Reduce(&own, &sum, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    Mailbox& mailbox = open_mailbox();
    mailbox.from_solver.at(slot) = sum;
    std::printf("solver %d: sent %ld, got %ld, on CPU %d\n", slot, sum, await_value(mailbox.answer),
                sched_getcpu());
  }
  MPI_Finalize();
}
