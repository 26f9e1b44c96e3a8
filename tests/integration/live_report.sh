#!/bin/bash
# steplace report on running jobs.
# shellcheck disable=SC2016 # The tasks expand their own variables.
# shellcheck source=tests/integration/ranks.bash
source "$(dirname "$0")/ranks.bash"

test_from_a_login_node_without_the_plugin() {
  in_sandbox -N3 --no-plugin --gpus 1 --conf SelectTypeParameters=CR_Core_Memory
  sbatch --quiet -w 'n[2-3]' --exclusive --mem=3000 --gres=gpu:1 -o /dev/null --wrap "srun -n4 $WORKER a"
  await has_ranks a 4
  # None of these is meant for the probe.
  SLURM_NTASKS=7 SRUN_CPUS_PER_TASK=9 SLURM_LABELIO=1 SLURM_STDOUTMODE=lost steplace report --json >report.json
  expect_equal 2 "$(srun --jobid=1 --overlap -N1 -n1 printenv SLURM_STEP_ID)"
  expect_equal "1.0:0:n2 1.0:1:n2 1.0:2:n3 1.0:3:n3" "$(jq -r '.tasks[] | "\(.step):\(.rank):\(.node)"' report.json | xargs)"
  expect_equal '[["live"],["worker"],[]]' "$(jq -c '[([.tasks[].source] | unique), ([.tasks[].program] | unique), .unanswered]' report.json)"
  expect_equal "$(sort a.ranks)" "$(jq '.tasks[].pid' report.json | sort)"
  expect_equal "$(masks_of a)" "$(jq -r '.tasks[].cpus_allowed' report.json | sort -V | xargs)"
  expect_equal "" "$(ls "$STEPLACE_SANDBOX/ledgers")"
}

test_probe_passes_held_nodes_and_leaves_no_trace() {
  in_job -N2 -- --node-exclusive
  start a 2 srun -J a -N2 -n2 "$WORKER" a
  enqueue b -N1 -n1
  expect_equal "0:n1:live 1:n2:live" "$(tasks .rank,.node,.source)"
  expect_equal "a b" "$(steplace status --all --json | jq -r '.steps[].name' | xargs)"
  finish a b
  expect_equal "a:recorded a:recorded b:recorded" "$(tasks .name,.source)"
}

test_silent_node_is_named_and_the_rest_shown() {
  in_job -N3
  start a 3 srun -N3 "$WORKER" a
  slurmd=$(cat "$STEPLACE_SANDBOX/n2.pid")
  kill -STOP "$slurmd"
  steplace report --timeout 5 --json >report.json
  expect_equal '[["n2"],["n1","n3"]]' "$(jq -c '[.unanswered, [.tasks[].node]]' report.json)"
  expect_match "No answer from .*n.*2" "$(steplace report --timeout 1)"
  kill -CONT "$slurmd"
  finish a
  await no_steps_in_slurm
}

test_wrappers_and_cleaned_environments() {
  in_job -N2
  printf '#!/bin/bash\ntimeout 600 "$@" | cat\n' >wrapper
  chmod +x wrapper
  start a 4 srun -n4 ./wrapper "$WORKER" a
  start b 4 srun --overlap -n4 -m cyclic env -i "$WORKER" b
  expect_equal "$(sort a.ranks b.ranks | xargs)" "$(tasks .pid | xargs -n1 | sort | xargs)"
  expect_equal "0:n1 1:n1 2:n2 3:n2" "$(tasks .rank,.node 1.0)"
  expect_equal "0:n1 1:n2 2:n1 3:n2" "$(tasks .rank,.node 1.1)"
  finish a b
}

expect_ranks_of_mpirun() {
  needs "$1"
  in_sandbox -N2
  in_batch -N2 -n4
  start a 4 "$MPIRUN" -np 4 bash -c '"$0" a; true' "$WORKER"
  expect_equal "$2" "$(tasks .step,.rank,.node)"
  expect_equal "$(sort a.ranks | xargs)" "$(tasks .pid | xargs -n1 | sort | xargs)"
  expect_faults ""
  finish a
  start b 4 "$MPIRUN" -np 4 env -i "$WORKER" b
  expect_equal "$(sort b.ranks | xargs)" "$(tasks .pid | xargs -n1 | sort | xargs)"
  finish b
}

test_ranks_of_open_mpi_4() { expect_ranks_of_mpirun openmpi "1.batch:0:n1 1.batch:1:n1 1.0:2:n2 1.0:3:n2"; }
test_ranks_of_open_mpi_5() { expect_ranks_of_mpirun openmpi5 "1.batch:0:n1 1.batch:1:n1 1.0:2:n2 1.0:3:n2"; }
test_ranks_of_mpich() { expect_ranks_of_mpirun mpich "1.0:0:n1 1.0:1:n1 1.0:2:n2 1.0:3:n2"; }
test_ranks_of_mvapich() { expect_ranks_of_mpirun mvapich "1.0:0:n1 1.0:1:n1 1.0:2:n2 1.0:3:n2"; }

test_ranks_under_the_shell_of_salloc() {
  needs openmpi
  in_job -N2
  start a 2 "$MPIRUN" -np 2 --map-by node "$WORKER" a
  expect_equal "1.shell:0:n1 1.0:1:n2" "$(tasks .step,.rank,.node)"
  finish a
}

test_nested_srun_inherits_one_mask() {
  in_job -N2
  needs_cores_0_and_1
  start a 2 srun -N1 -n1 -w n1 --cpu-bind=map_cpu:0 srun --overlap -N1 -n2 -w n2 "$WORKER" a
  expect_equal "0:n2:0 1:n2:0" "$(tasks .rank,.node,.cpus_allowed)"
  expect_faults overlap
  expect_match "^ranks 0-1 of 1.1 have only CPU 0 between them.*SLURM_CPU_BIND" "$(message_of overlap)"
  finish a
}

test_two_mpiruns_on_one_cpu() {
  needs openmpi
  in_sandbox -N1
  needs_cores_0_and_1
  in_batch -n2
  for name in a b; do start $name 1 "$MPIRUN" -np 1 --bind-to core "$WORKER" $name; done
  expect_equal "1.batch:0:worker:0 1.batch:0:worker:0" "$(tasks .step,.rank,.program,.cpus_allowed)"
  expect_faults overlap
  expect_match "have only CPU 0 between them.*mpirun binds.*--confine" "$(message_of overlap)"
  expect_match "the job's core 1" "$(message_of idle)"
  expect_match "core +0 +1 +a0! +\. .*a = 1.batch \(worker\)" "$(steplace report --map | tr '\n' ' ')"
  finish a b
}

test_openmp_and_helper_threads_raise_no_alarm() {
  in_job -N1
  needs_cores_0_and_1
  OMP_PROC_BIND=true start loaded 1 srun --track-steps -n1 -c2 --cpu-bind=cores "$WORKER" loaded
  expect_equal 0 "$(masks_of loaded)"
  expect_equal "" "$(findings '.kind != "idle"')"
  finish loaded

  OMP_PROC_BIND=true start team 1 srun -J team -n1 -c2 --cpu-bind=cores "$WORKER" team busy
  await shows 0-1 .cpus_allowed .team
  expect_equal "0 1" "$(steplace report .team --threads --noheader | awk '{print $7}' | xargs)"
  expect_equal "" "$(findings true)"
  finish team

  start helped 2 srun -n2 --cpu-bind=cores "$WORKER" helped helper 0
  expect_faults ""
  finish helped

  for name in c d; do start $name 1 srun --overlap -n1 --cpu-bind=none "$WORKER" $name; done
  expect_faults ""
  expect_equal unbound "$(findings true)"
  finish c d
}

test_more_busy_threads_than_cpus() {
  in_job -N1
  needs_cores_0_and_1
  OMP_NUM_THREADS=3 start a 1 srun -n1 --cpu-bind=map_cpu:1 "$WORKER" a busy
  await finds oversubscribed .fault
  expect_match "keeping 3 threads busy on CPU 1.*OMP_NUM_THREADS" "$(message_of oversubscribed)"
  finish a
}

test_drift_with_and_without_a_ledger() {
  in_job -N1
  needs_cores_0_and_1
  for name in plain tracked; do
    start $name 1 srun -n1 -c1 --cpu-bind=cores "$WORKER" $name move 1
    expect_faults ""
    touch $name.move
    await test -e $name.moved
    expect_faults drift
    expect_match "was launched on CPU 0, and is now on CPU 1" "$(message_of drift)"
    finish $name
    export STEPLACE_TRACK_STEPS=1
  done
}

test_rank_outside_its_job_and_on_anothers() {
  with_mpirun_on_anothers_cpu
  expect_equal 2.batch:0 "$(tasks .step,.cpus_allowed 2)"
  expect_faults "outside overlap" 2
  expect_match "bound to CPU 0, but the job has CPU 1 here" "$(message_of outside 2)"
  expect_match "rank 0 of 1.0 and rank 0 of 2.batch" "$(message_of overlap 1)"
  expect_match "a0< +\." "$(steplace report 2 --map)"
}

has_sightings() {
  [[ $(cat "$(ledger_folder)"/nodes/*.followed.jsonl 2>/dev/null | jq 'select(.program == "worker").pid' | sort -u | wc -l) == "$1" ]]
}

test_report_bindings_records_mpirun_and_later_changes() {
  needs openmpi
  in_sandbox -N2
  needs_cores_0_and_1
  in_batch -N2 -n4 --report-bindings
  start a 4 "$MPIRUN" -np 4 --bind-to core "$WORKER" a
  await has_sightings 4
  finish a
  start b 1 srun -J b -N1 -n1 -c1 --cpu-bind=cores "$WORKER" b move 1
  touch b.move
  await has_sightings 5
  finish b
  expect_equal "1.batch:0:n1:0 1.batch:1:n1:1 1.0:2:n2:0 1.0:3:n2:1 1.1:0:n1:1" "$(tasks .step,.rank,.node,.cpus_allowed)"
  expect_equal recorded:1 "$(tasks '.source, .changes[-1].cpus_allowed' .b)"
}

test_map_folds_nodes_and_colours_only_a_terminal() {
  in_job -N6
  needs_cores_0_and_1
  start a 10 srun -N5 -n10 -J $'=a\e[31m' "$WORKER" a
  steplace report --map >map
  expect_equal "n[1-5], drawn as n1|n6" "$(grep '^n' map | paste -sd'|')"
  expect_match "a0 a1" "$(cat map)"
  ! grep -q $'\e' map || fail "a pipe got colours"
  expect_match $'\e\\[3[2-6]m +a0' "$(TERM=xterm script -qec 'steplace report --map' /dev/null)"
  steplace report --csv >rows.csv 2>notes
  expect_match "^step,name,rank,node,pid,cpus_allowed,.*1\.0,'=a\\\\x1b\[31m,9,n5,[0-9]+,1," "$(cat rows.csv)"
  expect_equal 11 "$(wc -l <rows.csv)"
  expect_error "only one of" steplace report --map --csv
  finish a
}

run_test "$@"
