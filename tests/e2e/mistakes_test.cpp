// These tests cover users' mistakes that could give a wrong result without a message.
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

using Mistakes = Program;

TEST_F(Mistakes, APathForAnotherHostOrWithATildeIsRefused) {
  EXPECT_THAT(fails(2, "rota run --stage-out o:me@host:/data/o -- touch o"), HasSubstr("URL"));
  EXPECT_THAT(fails(2, "rota run --output '~/x.log' -- true"), HasSubstr("in place of ~"));
}

TEST_F(Mistakes, ATableWithoutAHeaderOrWithAColumnNamedIndexDrawsAWarning) {
  ok("rota start --cpus 1");
  write("bare.csv", "0.1,resnet\n0.2,vgg\n");
  EXPECT_THAT(run("rota run --each-row bare.csv -- echo {}").err, HasSubstr("add a header"));
  write("pandas.csv", "index,lr\n7,1\n");
  EXPECT_THAT(run("rota run --each-row pandas.csv -- echo {index}").err, HasSubstr("{col:index}"));
  EXPECT_EQ(ok("rota run --each-row pandas.csv -- echo {col:index} 2>&1"), "7");
}

TEST_F(Mistakes, TheArraysOfOtherSchedulersRunWholeOrAreRefused) {
  write("pbs", "#!/bin/sh\n#PBS -J 1-2\ncd $PBS_O_WORKDIR && touch part$PBS_ARRAY_INDEX\n");
  write("lsf", "#!/bin/sh\n#BSUB -J \"x[1-3]\"\ntrue\n");
  write("sge", "#!/bin/sh\n#$ -t 1-3\ntrue\n");
  EXPECT_EQ(ok("rota start --cpus 2 && $(rota slurm-path)/sbatch -QW pbs && echo part*"),
            "part1 part2");
  EXPECT_THAT(run("$(rota slurm-path)/sbatch lsf").err, HasSubstr("an array in -J"));
  EXPECT_THAT(fails(2, "rota submit sh lsf"), HasSubstr("#BSUB"));
  EXPECT_THAT(fails(2, "rota submit sh sge"), HasSubstr("Grid Engine"));
}

TEST_F(Mistakes, LogsDoesNotPassALaterJobsTextOffAsAnEarlierOnes) {
  ok("rota start --cpus 1");
  for (const std::string word : {"first", "second"})
    run("rota submit --wait --retries 1 --output t.log -- sh -c 'echo " + word +
        " $ROTA_ATTEMPT; exit 1'");
  EXPECT_EQ(ok("rota logs --attempt 1 2; rota logs 2"), "second 1\nsecond 2");
  EXPECT_THAT(fails(1, "rota logs 1"), HasSubstr("a later job has emptied"));
  EXPECT_THAT(fails(1, "rota logs --attempt 1 1"), HasSubstr("a later job has emptied"));
}

TEST_F(Mistakes, AStartBesideAWorkerOfTheFirstReleaseChangesNothing) {
  ok("rota start --cpus 1 && rota submit -- ./gate g");
  const pid_t process = await_file("g");
  // The first release wrote no claim in the file `instance`.
  ok("rota stop --keep-running && sed -i /^claim/d instance/instance && cp instance/journal.db "
     "before");
  EXPECT_THAT(fails(1, "rota start"), HasSubstr("earlier version"));
  ok("cmp before instance/journal.db");
  EXPECT_TRUE(is_alive(process));
  ok("rota stop; rota start");
  open_gate("g");
  ok("rota wait 1");
}

}  // namespace
}  // namespace rota::test
