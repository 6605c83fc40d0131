// These tests cover the stand-ins that describe and change an instance, and a site's names.
#include "tests/e2e/slurm_fixture.hpp"

namespace rota::test {
namespace {

TEST_F(AsSlurm, AScriptThatRequeuesItselfRunsAgainHoweverItEnds) {
  ok("rota start --cpus 2");
  write("job", R"sh(#!/bin/bash
#SBATCH -o out --open-mode=append -t 0:02 --signal=B:USR1@0
trap 'echo warned' USR1
case $SLURM_RESTART_COUNT in
  '') trap '' TERM; scontrol requeue $SLURM_JOB_ID; echo "first: $?"; exit 0 ;;
  1) trap '' USR1; trap 'scontrol requeue $SLURM_JOB_ID; echo "second: $?"; exit 1' TERM; sleep 1000 & wait ;;
  2) echo third ;;
esac
)sh");
  slurm("sbatch -W job");
  EXPECT_EQ(read("out"), "first: 0\nsecond: 0\nthird\n");
  EXPECT_THAT(refused("scontrol requeue 1"), HasSubstr("has completed"));
  slurm("sbatch -W --wrap '[ -n \"$SLURM_RESTART_COUNT\" ]' || scontrol requeue 2; rota wait 2");
  slurm("sbatch --no-requeue --wrap './gate once'; sbatch --wrap './gate held'");
  await_state("3", "running");
  await_state("4", "running");
  EXPECT_THAT(refused("scontrol requeue 3"), HasSubstr("--no-requeue"));
  slurm("scontrol requeuehold 4");
  await_state("4", "held");
  open_gate("once");
}

TEST_F(AsSlurm, ARequeueAtTheTimeLimitOutlastsACrashOfTheScheduler) {
  ok("rota start --no-worker");
  in_background("exec rota worker --cpus 2");
  write("job", R"sh(#!/bin/bash
#SBATCH -t 0:02
[ "$SLURM_RESTART_COUNT" ] && exit 0
trap 'scontrol requeue 1; rota run -- true; ./gate g' TERM
sleep 1000 & wait
)sh");
  slurm("sbatch job");
  await_file("g");
  kill_and_await(status().at("pid"));
  open_gate("g");
  ok("rota start --no-worker; rota wait 1");
  EXPECT_EQ(task("1")["attempts"], 2);
}

TEST_F(AsSlurm, ScontrolChangesJobsAndNodesAndRefusesTheRestByName) {
  ok("rota start --cpus 4 --name w");
  slurm("sbatch -a 1-4%1 -J sweep -t 10 --wrap './gate g'");
  await_file("g");
  slurm("scontrol update JobId=1 ArrayTaskThrottle=3 Nice=5 TimeLimit-=4");
  await("three tasks", [&] { return status()["jobs"]["running"] == 3; });
  slurm("scontrol update JobId=1 Priority=0");
  EXPECT_EQ(task("1_4")["state"], "held");
  slurm("scontrol release 1; scontrol hold name=sweep");
  EXPECT_EQ(slurm("squeue -h -t PD -o '%i %r %y %l'"), "1_[4%3] JobHeldUser 5 6:00");
  EXPECT_THAT(slurm("scontrol write batch_script 1 -"), HasSubstr("./gate g"));
  slurm("scontrol update NodeName=w State=DRAIN Reason='new disk'");
  EXPECT_EQ(slurm("sinfo -h -R -o '%T %E'"), "draining new disk");
  slurm("scontrol update NodeName=$HOSTNAME State=RESUME; scontrol release 1");
  open_gate("g");
  ok("rota wait 1");
  for (const auto& [command, cause] : {std::pair{"update JobId=1 NumNodes=2", "'numnodes'"},
                                       {"update NodeName=w Weight=2", "State"},
                                       {"show job 9", "Invalid job id"},
                                       {"show node x", "Node x not found"},
                                       {"show reservation", "`scontrol show reservation`"},
                                       {"suspend 1", "`scontrol suspend`"}})
    EXPECT_THAT(refused(std::string{"scontrol "} + command), HasSubstr(cause));
}

TEST_F(AsSlurm, UsersTextCannotForgeALineOfScontrol) {
  ok("rota start --no-worker");
  slurm("sbatch -J $'a\\n   JobState=COMPLETED' --comment=$'\\e[2J' --wrap true");
  EXPECT_EQ(slurm("scontrol show job 1 | grep -c -e '^ *JobState' -e $'\\e'"), "1");
}

TEST_F(AsSlurm, SinfoAndTheAccountsAnswerAsToolsExpect) {
  ok("rota start --no-worker");
  EXPECT_EQ(slurm("sinfo -o %P; sinfo -h -a -o '%P %G %l %p %c %m'"),
            "PARTITION\nrota*\nrota* (null) infinite 1 0 0");
  in_background("exec rota worker --name small --cpus 2 --mem 1G --gpus 0 --label feature=old");
  in_background(
      "exec rota worker --name wide --cpus 8 --mem 2G --gpus 2 --label gpu-model='Tesla T4' "
      "--resource licence=3");
  await("both workers", [&] { return lines("workers").size() == 2; });
  ok("rota submit --require name=wide --cpus 3 --gpus 1 -- ./gate g");
  await_file("g");
  EXPECT_EQ(slurm("sinfo -h -o '%D %c %m %C %F'"), "2 2+ 1024+ 3/7/0/10 1/1/0/2");
  EXPECT_EQ(slurm("sinfo -h -n wide -O statelong:0/,gres:0/,gresused:0; sinfo -h -t idle -o %f"),
            "mixed/gpu:tesla_t4:2,licence:3/gpu:tesla_t4:1,licence:0\nold");
  EXPECT_EQ(slurm("sacctmgr -n -s list user root format=account%256; sshare -U --format "
                  "Account%256 --noheader"),
            "");
  EXPECT_EQ(slurm("sacctmgr -P show assoc format=Account,User"), "Account|User");
  EXPECT_THAT(refused("sacctmgr add user x"), HasSubstr("`sacctmgr add`"));
  open_gate("g");
  EXPECT_THAT(slurm("rota wait 1; seff 1"),
              AllOf(HasSubstr("Cores: 3"), HasSubstr("CPU Efficiency")));
}

TEST_F(AsSlurm, ASitesNamesChooseWorkersOrDrawOneWarning) {
  ok("rota start --name plain --cpus 1 --gpus 1");
  const auto warnings = [&](const std::string& options) {
    return slurm("sbatch -QW --wrap true " + options + " 2>&1");
  };
  for (const char* options : {"-C 'a&b|c'", "--gres=gpu:a100:1", "-G v100:1", "-L matlab:2"}) {
    EXPECT_THAT(warnings(options),
                AllOf(HasSubstr("is ignored, because no worker has"), Not(HasSubstr("\n"))));
  }
  in_background(
      "exec rota worker --name a --cpus 1 --gpus 1 --label feature=intel,ib --label "
      "'gpu-model=NVIDIA A100-SXM4-80GB'");
  in_background(
      "exec rota worker --name b --cpus 1 --gpus 1 --label feature=amd --label feature=ib --label "
      "'gpu-model=NVIDIA A10' --resource matlab=2");
  await("the workers", [&] { return lines("workers").size() == 3; });
  for (const auto& [options, worker] : {std::pair{"-C intel", "a"},
                                        {"-C 'ib&amd'", "b"},
                                        {"-C 'ib,!amd'", "a"},
                                        {"-C '[arm|amd]'", "b"},
                                        {"-C '(intel&ib)|arm'", "a"},
                                        {"--prefer amd", "b"},
                                        {"--gres=gpu:a100:1", "a"},
                                        {"--gpus-per-node=A10:1", "b"},
                                        {"--tres-per-task=gres/gpu:a100_80gb=1", "a"},
                                        {"-L matlab@server:2", "b"}}) {
    EXPECT_EQ(warnings(std::string{"-o out "} + options + " --wrap 'printenv ROTA_WORKER'"), "");
    EXPECT_EQ(read("out"), worker + std::string{"\n"}) << options;
  }
  EXPECT_THAT(slurm("sbatch -C arm --wrap true 2>&1"), HasSubstr("waits for a worker"));
  EXPECT_EQ(ok("rota run --require gpu-model=a10 --require feature=ib -- printenv ROTA_WORKER"),
            "b");
}

TEST_F(AsSlurm, AJobsNotesAreShownAndFilteredBy) {
  ok("rota start --no-worker");
  slurm(
      "sbatch -p gpu,long -A lab -q high --comment 'rule a' --mem 1536 -t 90 --wrap true; sbatch "
      "-p cpu --wrap true; sbatch --wrap true");
  EXPECT_EQ(
      slurm("sacct -nP -j 1 --units=G -o partition,account,qos,comment,timelimitraw,reqmem,averss"),
      "gpu,long|lab|high|rule a|90|1.50G|");
  EXPECT_EQ(slurm("squeue -h -o %i -p long | xargs"), "1 3");
  slurm("scancel -p gpu; scancel -A other");
  EXPECT_EQ(slurm("squeue -h --only-job-state --states=PD,RF,RS,SI,SO | xargs"), "2 PD 3 PD");
}

TEST_F(AsSlurm, AJobMayWaitForAStartOrForAnyOfSeveralEnds) {
  ok("rota start --cpus 4");
  slurm(
      "sbatch -H -a 1-2 --wrap './gate g'; sbatch -d after:1 --wrap true; sbatch -d after:1_1+30 "
      "--wrap true; "
      "sbatch -H --wrap false; sbatch -d 'afterok:4?afterok:2' --wrap true; sbatch -d "
      "'afterok:4?afternotok:2' --wrap true");
  EXPECT_EQ(slurm("squeue -h -j 3,5 -o %E"), "after:1_1+30\nafterok:4?afterok:2");
  slurm("scontrol release 1_1 4");
  await_state("4", "failed");
  await("the delay", [&] { return slurm("squeue -h -j 3 -o %r") == "BeginTime"; });
  ok("rota stop --keep-running; rota start");
  EXPECT_EQ(slurm("squeue -h -j 2,3,5,6 -o %r | xargs"),
            "Dependency BeginTime Dependency Dependency");
  slurm("scontrol release 1; rota wait 2 5; scontrol update JobId=3 StartTime=now; rota wait 3");
  await_state("6", "cancelled");
  EXPECT_EQ(task("1_2")["state"], "running");
  open_gate("g");
}

TEST_F(AsSlurm, TheDelayAfterAStartOrACancellationCountsOnce) {
  ok("rota start --cpus 2");
  slurm(
      "sbatch -H --wrap './gate g'; sbatch -H --wrap true; sbatch -d after:1+60,afterany:2 --wrap "
      "true; sbatch -d after:2+60 --wrap true; scontrol release 1");
  await_state("1", "running");
  slurm("scontrol update JobId=3 StartTime=now; scontrol requeue 1");
  await("the second attempt", [&] { return std::ranges::count(read("g"), '\n') == 2; });
  slurm("rota stop --keep-running; rota start; scancel 2; rota wait 3");
  EXPECT_EQ(slurm("squeue -h -j 4 -o %r"), "BeginTime");
  open_gate("g");
}

TEST_F(AsSlurm, ShortJobsInARowEachGetAnEmptyFolderAndTheirOwnSteps) {
  ok("rota start --cpus 1");
  write("job", R"sh(#!/bin/sh -e
[ -z "$(ls -A $SLURM_TMPDIR)" ]
[ $(stat -c %a $SLURM_TMPDIR) = 700 ]
[ ! -s paths ] || [ ! -e "$(tail -n 1 paths)" ]
echo $SLURM_TMPDIR >>paths
case $SLURM_ARRAY_TASK_ID in
  *1) touch $SLURM_TMPDIR/.left ;;
  *3) chmod 755 $SLURM_TMPDIR ;;
  *5) rmdir $SLURM_TMPDIR ;;
  *[78]) [ $(srun printenv SLURM_STEP_ID) = 0 ] ;;
esac
)sh");
  slurm("sbatch -W -a 1-100 -o /dev/null job");
  EXPECT_EQ(ok("sort -u paths | wc -l; ls -I 'rota-results-*' tmp"), "100");
}

TEST_F(AsSlurm, AJobsTemporaryFolderGoesWithItEvenIfItsKeeperIsKilled) {
  ok("rota start --cpus 1");
  slurm(
      "sbatch -W -o out --wrap 'mkdir $SLURM_TMPDIR/a && touch $SLURM_TMPDIR/a/b && chmod 0 "
      "$SLURM_TMPDIR/a; echo $SLURM_TMPDIR'");
  EXPECT_THAT(read("out"), StartsWith((path() / "tmp").string()));
  EXPECT_EQ(ok("ls -I 'rota-results-*' tmp"), "");
  slurm("sbatch --no-requeue --wrap 'exec ./gate g'");
  await_file("g");
  kill_and_await(os::children_of(lines("workers").at(0)["pid"]).at(0));
  await_state("2", "failed");
  ok("rota stop; rota start --cpus 1");
  EXPECT_EQ(ok("ls tmp"), "");
}

}  // namespace
}  // namespace rota::test
