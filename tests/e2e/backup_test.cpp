// These tests cover `rota backup`, and starting the copy.
#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>

#include "actors/journal/store.hpp"
#include "os/files.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

class Backup : public Program {
 protected:
  void TearDown() override {
    run("for copy in copy*/; do timeout 30 rota stop --dir $copy; done");
    Program::TearDown();
    if (has("small")) umount2((path() / "small").c_str(), MNT_DETACH);
  }

  /// Mounts a small disk at `small`. Returns false if this user may not.
  bool mount_small_disk() const {
    ok("mkdir small");
    return mount("tmpfs", (path() / "small").c_str(), "tmpfs", 0, "size=24m,mode=700") == 0;
  }
  std::uint64_t backup_epoch_in(const Path& folder) const {
    return actors::Store{path() / folder / "journal.db"}.meta().backup_epoch();
  }

  /// Starts a backup into `copy`, and holds it where it is about to read the root's output, by a
  /// lease on that file. Closing the result lets it go on. The root's scheduler must not have the
  /// file open, which is so from its start until it next reads or writes output.
  os::Fd hold_backup_at_output() {
    std::ignore = std::signal(SIGIO, SIG_IGN);
    auto pack = os::open_file(path() / "instance/output/1.pack", O_RDONLY);
    if (fcntl(pack.get(), F_SETLEASE, F_WRLCK) != 0) return {};
    held_ = &in_background("exec rota backup copy", "backup.log");
    await("the backup to open the output",
          [&] { return fcntl(pack.get(), F_GETLEASE) != F_WRLCK; });
    return pack;
  }

  os::Child* held_ = nullptr;
};

TEST_F(Backup, UnderLoadItHasEveryJobThatWasAcknowledgedBeforeItBegan) {
  ok(R"(rota start --cpus 6
rota nest --name team --cpus 3; rota --at /team nest --name inner --cpus 1
rota nest --name ended --wait -- rota submit -- echo archived
for at in / /team /team/inner; do
  rota --at $at submit --wait --array 1-20 --name finished -- seq {index} 9000
  rota --at $at wait $(rota --at $at submit --array 1-20000 --name sweep -j 1 -- seq 3000)_1
done)");
  // Each line of `ids` has the path and the id of an acknowledged job.
  auto& submitter = in_background(R"(until [ -e enough ]; do for at in / /team /team/inner; do
  id=$(rota --at $at submit --hold -- echo $at) || exit; echo "$at $id" >>ids
done; done)");
  auto& purger = in_background(R"(until [ -e enough ]; do for at in / /team; do
  id=$(rota --at $at submit --wait --priority 9 -- seq 50000) && rota --at $at purge $id && echo >>purges
done; done)");
  for (const std::string copy : {"copy1", "copy2", "copy3"}) {
    const auto purges = read("purges").size();
    await("more load", [&] {
      return read("purges").size() >= purges + 2 && read("ids").find("inner") != std::string::npos;
    });
    ok("cp ids ids-of-" + copy);
    EXPECT_EQ(lines("backup " + copy).at(0).at("instances"), 4);
  }
  write("enough", "");
  EXPECT_EQ(submitter.wait() + purger.wait(), 0);
  ok("rota stop; rm -r instance");

  for (const std::string copy : {"copy1", "copy2", "copy3"}) {
    ok("copy=" + copy + R"sh(
export ROTA_DIR=$PWD/$copy; ids=ids-of-$copy
rota start --take-over
id_of() { rota --at $at jobs --all --json | grep "\"name\":\"$1\"" | sed -n '1s/^{"id":"\([0-9]*\).*/\1/p'; }
for at in / /team /team/inner; do
  jobs=$(awk -v at=$at '$1 == at {print $2}' $ids)
  test "$(rota --at $at jobs --state held --json $jobs | wc -l)" = "$(echo "$jobs" | wc -l)"
  cmp <(rota --at $at logs "$(id_of finished)") <(for n in $(seq 20); do seq $n 9000; done)
  sweep=$(id_of sweep)
  rota --at $at cancel $sweep
  # Reading the output tests each piece against its checksum.
  rota --at $at logs $sweep >output
  cmp <(head -n 3000 output) <(seq 3000)
done
test "$(rota --at /ended logs 1)" = archived
rota stop)sh");
  }
}

TEST_F(Backup, TheCopyHasSettingsAndKeysAndNothingOfTheLiveInstance) {
  ok("rota start --preset fcfs --cpus 3 --split --listen 127.0.0.1:0; rota nest --name a --wait -- "
     "true");
  ok("mkdir copy");
  EXPECT_THAT(run("rota backup copy/").err, HasSubstr("copied 2 instances"));
  EXPECT_EQ(ok("cd copy; find . ! -type d ! -name overhead ! -name '*.pack' | sort | xargs"),
            "./children/1/child ./children/1/journal.db ./children/1/settings ./is-backup "
            "./journal.db ./keys ./settings ./start-options");
  EXPECT_EQ(ok("find copy -perm /077; ls -d copy*; cmp copy/keys instance/keys"), "copy");
  EXPECT_EQ(backup_epoch_in("copy"), 1U);
  EXPECT_EQ(backup_epoch_in("copy/children/1"), 1U);

  EXPECT_THAT(fails(1, "rota start --dir copy"), HasSubstr("to restore it, add --take-over"));
  ok("rota start --dir copy --take-over; rota stop --dir copy; rota start --dir copy");
  EXPECT_EQ(lines("status --dir copy").at(0).at("preset"), "fcfs");
  EXPECT_EQ(lines("workers --dir copy").at(0).at("cpus"), 3);
  ok("rota stop --dir copy; rota salvage --dir copy salvaged; rota stop");
  EXPECT_EQ(backup_epoch_in("salvaged"), 1U);
  EXPECT_EQ(backup_epoch_in("instance"), 0U);
}

TEST_F(Backup, TheCopyLosesTheRunningTasksAtOnceAndLeavesTheOriginalItsWorkers) {
  ok("rota start --no-worker --listen 127.0.0.1:0 --set worker-timeout=1h");
  const std::string address = status().at("listen");
  ok("rota stop; rota start --listen " + address + "; cp instance/access old.access");
  in_background("exec rota worker --access old.access --name far --cpus 2");
  ok("rota submit -- ./gate again; rota submit --no-requeue -- ./gate once");
  await_file("again");
  await_file("once");
  for (const char* id : {"1", "2"}) await_state(id, "running");
  ok("rota backup copy; rota stop --keep-running");

  // The original's port is free now, and its worker keeps calling there.
  EXPECT_THAT(run("rota start --dir copy --take-over --cpus 1").err,
              HasSubstr("start it with --listen " + address));
  EXPECT_NE(lines("status --dir copy").at(0).at("listen"), address);
  await("a second attempt", [&] { return std::ranges::count(read("again"), '\n') == 2; });
  EXPECT_EQ(lines("show 2 --dir copy").at(0).at("state"), "failed");

  ok("rota start");
  open_gate("again");
  open_gate("once");
  ok("rota wait 1 2; rota wait 1 --dir copy");
  EXPECT_THAT(column("attempts", "1 2"), ElementsAre("1", "1"));
}

TEST_F(Backup, TheCopyFinishesASpreadSweepWithEachTaskOnce) {
  ok("rota start --cpus 2; rota nest --name a --cpus 1; rota nest --name b --share cpus=1");
  ok("rota submit --spread --array 1-8 -- sh -c '[ {index} -le 3 ] || ./gate g >/dev/null; echo "
     "{index}'");
  await("two tasks to block", [&] { return std::ranges::count(read("g"), '\n') == 2; });
  ok("rota backup copy; rota stop");
  open_gate("g");
  ok("rota start --dir copy --take-over --cpus 2; rota wait 3 --dir copy");
  EXPECT_EQ(ok("rota logs 3 --dir copy | xargs"), "1 2 3 4 5 6 7 8");
}

TEST_F(Backup, OnAnotherHostTheCopyKeepsOnlyItsPreset) {
  ok("rota start --preset fcfs --cpus 77 --listen 127.0.0.1:0; rota backup copy");
  write("copy/is-backup", "host elsewhere\n");
  ok("rota start --dir copy --take-over");
  EXPECT_EQ(lines("status --dir copy").at(0).at("preset"), "fcfs");
  EXPECT_NE(lines("workers --dir copy").at(0).at("cpus"), 77);
  EXPECT_FALSE(has("copy/access"));
}

TEST_F(Backup, ACrashedInstanceIsCopiedFromItsFiles) {
  ok("rota start; rota submit --wait -- echo kept");
  kill_and_await(status().at("pid"));
  ok("test -s instance/journal.db-wal; rota backup copy; rota start --dir copy --take-over");
  EXPECT_EQ(ok("rota logs 1 --dir copy"), "kept");
}

/// The root has output, the ended child /early as job 2, and the running child /late as job 3. A
/// backup has copied the root's journal, and waits to read the root's output.
class HeldBackup : public Backup {
 protected:
  void SetUp() override {
    ok(R"(rota start --cpus 3; rota submit --wait -- seq 100000
rota nest --name early --wait -- rota submit -- echo early
rota stop; rota start
rota nest --name late; rota --at /late submit --wait -- echo late)");
    lease_ = hold_backup_at_output();
    if (!lease_) GTEST_SKIP() << "needs a lease on a file: " << os::system_error_text();
  }
  int let_backup_end() {
    lease_.close();
    return held_->wait();
  }
  void restore() {
    EXPECT_EQ(let_backup_end(), 0) << read("backup.log");
    ok("rota start --dir copy --take-over");
  }

 private:
  os::Fd lease_;
};

TEST_F(HeldBackup, APurgeMeanwhileSparesTheOutputUntilTheBackupHasIt) {
  ok("rota purge 1 2; test -s instance/output/1.pack");
  restore();
  ok("cmp <(rota logs 1 --dir copy) <(seq 100000)");
  EXPECT_FALSE(has("copy/children/2"));
  await("the room to be given back", [&] { return read("instance/output/1.pack").size() < 1000; });
}

TEST_F(HeldBackup, ChildrenMayEndStartAndBeRenamedMeanwhile) {
  ok("rota --at /late submit --hold -- true; rota --at /late stop; rota wait 3 || true");
  ok("rota nest --name new; rota --at /new submit --hold -- true");
  ok("mv instance/children/2 instance/children/9.1");
  restore();
  EXPECT_EQ(ok("ls copy/children | xargs"), "2 3");
  EXPECT_EQ(ok("rota --dir copy --at /early logs 1; rota --dir copy --at /late logs 1"),
            "early\nlate");
  EXPECT_THAT(column("state", "2 --dir copy --at /late"), ElementsAre("held"));
}

TEST_F(HeldBackup, ARestartMeanwhileMakesItBeginAgain) {
  kill_and_await(status().at("pid"));
  ok("rota start; rota submit --hold -- true");
  restore();
  EXPECT_THAT(column("state", "4 --dir copy"), ElementsAre("held"));
  ok("cmp <(rota logs 1 --dir copy) <(seq 100000)");
}

TEST_F(HeldBackup, CtrlCLeavesNothing) {
  held_->signal(SIGINT);
  EXPECT_EQ(let_backup_end(), 1);
  EXPECT_THAT(read("backup.log"), HasSubstr("no backup was made: interrupted"));
  EXPECT_EQ(ok("find . -name 'copy*'"), "");
}

TEST_F(HeldBackup, WhatAKilledBackupLeavesDoesNotStart) {
  held_->signal(SIGKILL);
  let_backup_end();
  EXPECT_FALSE(has("copy"));
  EXPECT_THAT(fails(1, "rota start --take-over --dir copy.partial-*"), HasSubstr("journal.db"));
  ok("rota purge 1 2");
  await("the room to be given back", [&] { return read("instance/output/1.pack").size() < 1000; });
}

TEST_F(Backup, AFullDiskGivesAnErrorAndHarmsNothing) {
  if (!mount_small_disk()) GTEST_SKIP() << "cannot mount a small disk, which needs root";
  ok("rota start; rota submit --wait --array 1-4 -- head -c 8000000 /dev/urandom");
  EXPECT_THAT(fails(2, "rota backup small"), HasSubstr("is a mount point"));
  EXPECT_THAT(fails(1, "rota backup small/copy"),
              AllOf(HasSubstr("no backup was made"), HasSubstr("1.pack: No space left")));
  EXPECT_EQ(ok("ls -A small"), "");
  run("cat /dev/zero >small/filler");
  EXPECT_THAT(fails(1, "rota backup small/copy"), HasSubstr("the disk is full"));
  EXPECT_EQ(ok("ls -A small; rota run -- echo fine; rota logs 1 | wc -c"),
            "filler\nfine\n32000000");
}

TEST_F(Backup, ItDoesNotFillTheInstancesOwnDisk) {
  if (!mount_small_disk()) GTEST_SKIP() << "cannot mount a small disk, which needs root";
  ok("export ROTA_DIR=small/own; rota start; rota submit --wait -- head -c 9000000 /dev/urandom; "
     "rota stop");
  EXPECT_THAT(fails(1, "rota backup --dir small/own small/copy"),
              HasSubstr("would fill the instance's own disk"));
  EXPECT_EQ(ok("ls -A small"), "own");
}

TEST_F(Backup, DamageIsReported) {
  ok("rota start; rota submit --wait -- seq 1000; rota stop; truncate -s 9 instance/output/1.pack");
  EXPECT_THAT(ok("rota backup copy 2>&1"), HasSubstr("some output is missing from"));
  ok("dd if=/dev/zero of=instance/journal.db bs=4096 seek=2 count=6 conv=notrunc");
  EXPECT_THAT(fails(1, "rota backup other"), HasSubstr("instance is damaged: `rota salvage"));
  EXPECT_EQ(ok("find . -name 'other*'"), "");
}

TEST_F(Backup, BadInputIsRefused) {
  EXPECT_THAT(fails(1, "rota backup copy"), HasSubstr("there is no instance in"));
  ok("rota start --listen 127.0.0.1:0; rota nest --name a --wait -- true; ln -s instance link");
  EXPECT_THAT(fails(2, "rota backup"), HasSubstr("DIR is missing"));
  EXPECT_THAT(fails(2, "rota backup ''"), HasSubstr("DIR is empty"));
  for (const std::string taken : {"gate", "."})
    EXPECT_THAT(fails(2, "rota backup " + taken), HasSubstr("is not an empty folder"));
  for (const std::string inside : {"instance", "instance/a/b", "link/a"})
    EXPECT_THAT(fails(2, "rota backup " + inside), HasSubstr("is inside the instance's folder"));
  EXPECT_THAT(fails(1, "rota backup gate/copy"), HasSubstr("cannot make the folder"));
  EXPECT_THAT(fails(2, "rota backup copy --at /a"), HasSubstr("the whole tree"));
  EXPECT_THAT(fails(2, "rota backup copy --dir instance/children/1"),
              HasSubstr("a child's folder"));
  EXPECT_THAT(fails(2, "rota backup copy --access instance/access"), HasSubstr("run on the head"));
  ok("rota stop; sed -i 's/^host .*/host elsewhere/' instance/instance");
  EXPECT_THAT(fails(1, "rota backup copy"),
              AllOf(HasSubstr("run on the head"), HasSubstr("elsewhere")));
  EXPECT_EQ(ok("rm instance/instance; find . -name 'copy*'"), "");
}

}  // namespace
}  // namespace rota::test
