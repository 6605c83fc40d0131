// These tests run `rota provision ssh` against a real `sshd`, which each test starts on loopback.
#include <fmt/core.h>
#include <netinet/in.h>
#include <pwd.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>

#include "os/files.hpp"
#include "tests/e2e/fixture.hpp"

namespace rota::test {
namespace {

/// Binds a socket to a free port of loopback, without listening. Connections to the port are
/// refused until a server takes it, and no other test is given the port meanwhile.
std::pair<os::Fd, int> reserve_loopback_port() {
  os::Fd holder{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const int on = 1;
  if (setsockopt(holder.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(holder.get(), generic, length) != 0 || getsockname(holder.get(), generic, &length) != 0)
    os::throw_system_error("cannot find a free port");
  return {std::move(holder), ntohs(address.sin_port)};
}

/// Every host's name leads to the test's own server, whose sessions have `remote` as their home and
/// their temporary folder. The server lets in the key `user-key`.
class OverSsh : public Program {
 protected:
  void SetUp() override {
    sshd_program_ = run("PATH=$PATH:/usr/sbin:" ROTA_TOOLS_DIR
                        "/usr/sbin; type ssh >&2 && printf %s \"$(command -v sshd)\"")
                        .out;
    if (sshd_program_.empty()) GTEST_SKIP() << "needs ssh and sshd, which ./dev test provides";
    if (geteuid() == 0 && !provide_for_roots_sshd())
      GTEST_SKIP() << "needs a mount namespace: " << os::system_error_text();
    write_configuration();
    ok("rota start --no-worker --listen 127.0.0.1:0");
  }

  void TearDown() override {
    for (auto* provisioner : provisioners_) provisioner->signal(SIGTERM);
    run("timeout 30 rota stop");
    if (sshd_ != nullptr) sshd_->signal(SIGTERM);
    if (HasFailure()) std::cerr << read("out") << read("sshd.log");
    Program::TearDown();
    if (!has_own_mounts_) return;
    for (const char* place : {"/etc/passwd", "/run"}) umount2(place, MNT_DETACH);
  }

  void start_sshd() {
    ok("rm -f sshd.log");
    sshd_ = &in_background("exec " + sshd_program_ + " -D -e -f \"$PWD/sshd_config\"", "sshd.log");
    await("sshd to listen",
          [&] { return read("sshd.log").find("listening") != std::string::npos; });
  }
  void stop_sshd() {
    sshd_->signal(SIGTERM);
    sshd_->wait();
  }

  /// The command's log goes to the file `log`.
  os::Child& provision(const std::string& arguments, const Path& log = "out") {
    return *provisioners_.emplace_back(
        &in_background("exec rota provision ssh --ssh 'ssh -F ssh_config' " + arguments, log));
  }
  void await_log(const std::string& text, const Path& log = "out") const {
    await("the log to say: " + text, [&] { return read(log).find(text) != std::string::npos; });
  }
  /// Waits until a worker of that name is up, whose process is not `earlier`, and returns its row.
  Json await_worker(const std::string& name, pid_t earlier = 0) const {
    Json found;
    await(name + " to join", [&] {
      for (const auto& row : lines("workers")) {
        if (row.at("name") == name && row.at("state") == "up" && row.at("pid") != earlier)
          found = row;
      }
      return !found.is_null();
    });
    return found;
  }
  /// Kills the provisioner's ssh processes, as a fault of the network would end them.
  static void cut_connections(const os::Child& provisioner) {
    for (const pid_t ssh : os::children_of(provisioner.pid())) kill_and_await(ssh);
  }
  static std::vector<std::string> command_lines_with(const std::string& text) {
    std::vector<std::string> found;
    for (const pid_t process : living_descendants()) {
      auto line = os::try_read_file(fmt::format("/proc/{}/cmdline", process)).value_or("");
      if (line.find(text) != std::string::npos) found.push_back(std::move(line));
    }
    return found;
  }
  void expect_nothing_left_on_the_hosts() const {
    EXPECT_THAT(command_lines_with("ssh-worker"), IsEmpty());
    await("the attendants to end", [] { return command_lines_with("ssh-attendant").empty(); });
    EXPECT_EQ(ok("find remote -name 'rota-ssh-*'"), "");
  }

 private:
  /// Root's sshd needs a folder in /run and a user of its own, which only the installed package
  /// makes. The test provides both in a mount namespace, so the machine stays as it is.
  bool provide_for_roots_sshd() {
    if (exists(Path{"/run/sshd"}) && getpwnam("sshd") != nullptr) return true;
    write("passwd", read("/etc/passwd") + "sshd:x:65534:65534::/run/sshd:/usr/sbin/nologin\n");
    if (unshare(CLONE_NEWNS) != 0 || mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) != 0)
      return false;
    has_own_mounts_ = true;
    return mount((path() / "passwd").c_str(), "/etc/passwd", "", MS_BIND, nullptr) == 0 &&
           mount("tmpfs", "/run", "tmpfs", 0, "mode=755") == 0 &&
           std::filesystem::create_directory("/run/sshd");
  }

  void write_configuration() const {
    ok("mkdir remote; for key in host-key user-key other-key; do "
       "ssh-keygen -q -t ed25519 -N '' -f $key; done");
    write("known_hosts", "test-server " + read("host-key.pub"));
    write("sshd_config", fmt::format(R"(ListenAddress 127.0.0.1:{1}
HostKey {0}/host-key
AuthorizedKeysFile {0}/user-key.pub
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
PasswordAuthentication no
KbdInteractiveAuthentication no
SetEnv HOME={0}/remote TMPDIR={0}/remote
)",
                                     path().string(), port_.second));
    write("ssh_config", fmt::format(R"(Host stranger
  IdentityFile {0}/other-key
Host unknown
  HostKeyAlias another-server
Host * !stranger
  IdentityFile {0}/user-key
Host *
  HostName 127.0.0.1
  Port {1}
  HostKeyAlias test-server
  UserKnownHostsFile {0}/known_hosts
  GlobalKnownHostsFile /dev/null
  IdentitiesOnly yes
  KexAlgorithms curve25519-sha256
  RequestTTY force
)",
                                    path().string(), port_.second));
  }

  std::pair<os::Fd, int> port_ = reserve_loopback_port();
  std::string sshd_program_;
  bool has_own_mounts_ = false;
  os::Child* sshd_ = nullptr;
  std::vector<os::Child*> provisioners_;
};

TEST_F(OverSsh, EachHostRunsAWorkerWithAPrivateKeyUntilCtrlC) {
  start_sshd();
  auto& provisioner = provision("one \"$(id -un)@two\" --cpus 3");
  EXPECT_EQ(await_worker("one").at("cpus"), 3);
  await_worker("two");
  EXPECT_EQ(ok("stat -c %a remote/rota-ssh-* remote/rota-ssh-*/access | xargs"), "700 700 600 600");
  ok("for file in remote/rota-ssh-*/access; do cmp $file instance/ssh-access; done");
  EXPECT_THAT(fails(1, "rota jobs --access instance/ssh-access"), HasSubstr("is a worker's"));
  const auto secret = os::read_properties(path() / "instance/ssh-access").value().at("secret-key");
  EXPECT_THAT(command_lines_with(secret), IsEmpty());

  ok("rota submit --require name=two -- sh -c 'trap \"touch warned; exit\" TERM; ./gate g & wait'");
  const pid_t running = await_file("g");
  provisioner.signal(SIGINT);
  EXPECT_EQ(provisioner.wait(), 0);
  EXPECT_TRUE(has("warned"));
  EXPECT_FALSE(is_alive(running));
  await_state("1", "pending");
  EXPECT_THAT(read("out"), Not(HasSubstr(secret)));
  expect_nothing_left_on_the_hosts();
}

TEST_F(OverSsh, ASecondSignalKillsTasksThatIgnoreTheFirst) {
  start_sshd();
  auto& provisioner = provision("one");
  await_worker("one");
  ok("rota submit --grace 1h -- sh -c 'trap \"\" TERM; exec ./gate g'");
  await_file("g");
  provisioner.signal(SIGTERM);
  await("the worker to leave", [&] { return lines("workers").at(0).at("state") == "leaving"; });
  provisioner.signal(SIGTERM);
  EXPECT_EQ(provisioner.wait(), 0);
  expect_nothing_left_on_the_hosts();
}

TEST_F(OverSsh, NamesOptionsAndPathsArriveAsText) {
  start_sshd();
  write("label", R"(a b;'c' "d" $(touch $HOME/run) `touch $HOME/run` \ * !)");
  // Login scripts print things too.
  write("remote/.bashrc", "printf 'Welcome\\nno line break'; echo noise >&2\n");
  ok(R"sh(odd="remote/$(tr -d / <label)"; mkdir "$odd"; ln -s "$(command -v rota)" "$odd")sh");
  provision(R"sh('we*rd#[1]' --name pool --label "note=$(cat label)" )sh"
            R"sh(--rota "~/$(cat label | tr -d /)/rota" --ssh-option LogLevel=ERROR)sh");
  EXPECT_EQ(await_worker("pool-we*rd#[1]").at("labels").at("note"), read("label"));
  EXPECT_EQ(ok("find . -name run"), "");
}

TEST_F(OverSsh, ACutConnectionDisturbsNeitherTheWorkerNorItsTask) {
  start_sshd();
  auto& provisioner = provision("one");
  const pid_t worker = await_worker("one").at("pid");
  ok("rota submit -- ./gate g");
  await_file("g");
  cut_connections(provisioner);
  await_log("the connection was cut");
  await_log("adopted the worker");
  EXPECT_EQ(command_lines_with("ssh-worker").size(), 1U);
  EXPECT_EQ(await_worker("one").at("pid"), worker);
  open_gate("g");
  ok("rota wait 1");
  EXPECT_EQ(task("1").at("attempts"), 1);

  // A signal that comes between two connections still reaches the worker.
  cut_connections(provisioner);
  provisioner.signal(SIGTERM);
  EXPECT_EQ(provisioner.wait(), 0);
  await("the worker to end", [&] { return !is_alive(worker); });
  expect_nothing_left_on_the_hosts();
}

TEST_F(OverSsh, AWorkerThatCannotBeReachedIsNamedAndCleansUpAfterItself) {
  start_sshd();
  auto& provisioner = provision("one");
  const pid_t worker = await_worker("one").at("pid");
  stop_sshd();
  cut_connections(provisioner);
  provisioner.signal(SIGTERM);
  EXPECT_EQ(provisioner.wait(), 1);
  EXPECT_THAT(read("out"), HasSubstr("a worker may still run on one"));
  await("the attendant to end", [] { return command_lines_with("ssh-attendant").empty(); });
  EXPECT_TRUE(is_alive(worker));
  ok("rota stop");
  await("the worker to end", [&] { return !is_alive(worker); });
  expect_nothing_left_on_the_hosts();
}

TEST_F(OverSsh, AHostThatIsDownAndAWorkerThatDiesAreTriedAgain) {
  provision("one");
  await_log("Connection refused); trying again in 1s");
  await_log("Connection refused); trying again in 2s");
  start_sshd();
  const pid_t first = await_worker("one").at("pid");
  kill_and_await(first);
  await_log("the worker was killed by signal 9; trying again in");
  await_worker("one", first);
  EXPECT_EQ(ok("rota run -- echo again"), "again");
}

TEST_F(OverSsh, WorkersOutlastRestartsAndEndWithTheInstance) {
  start_sshd();
  auto& first = provision("one");
  const pid_t worker = await_worker("one").at("pid");
  ok("rota submit -- ./gate g");
  await_file("g");
  kill_and_await(status().at("pid"));
  // The instance comes back at another address.
  const auto [holder, port] = reserve_loopback_port();
  ok(fmt::format("rota start --listen 127.0.0.1:{}", port));
  EXPECT_EQ(await_worker("one").at("pid"), worker);
  EXPECT_FALSE(first.poll());

  ok("rota stop --keep-running");
  EXPECT_EQ(first.wait(), 0);
  ok("rota start");
  auto& second = provision("one --cpus 7");
  await_log("keeps the options that it was started with");
  EXPECT_EQ(await_worker("one").at("pid"), worker);
  open_gate("g");
  ok("rota wait 1");
  EXPECT_EQ(task("1").at("attempts"), 1);

  ok("rota stop");
  EXPECT_EQ(second.wait(), 0);
  await("the worker to end", [&] { return !is_alive(worker); });
  expect_nothing_left_on_the_hosts();
}

TEST_F(OverSsh, AWorkersKeyIsEnough) {
  start_sshd();
  ok("umask 077; rota access create hosts --role worker >hosts.access");
  auto& provisioner = provision("one --access hosts.access");
  await_worker("one");
  ok("cmp remote/rota-ssh-*/access hosts.access && rota run -- true && rota stop");
  EXPECT_EQ(provisioner.wait(), 0);
}

TEST_F(OverSsh, ALaterCommandTakesTheWorkerOver) {
  start_sshd();
  auto& first = provision("one");
  const pid_t worker = await_worker("one").at("pid");
  auto& second = provision("one", "second");
  EXPECT_EQ(first.wait(), 1);
  EXPECT_THAT(read("out"), HasSubstr("has taken this host's worker over"));
  EXPECT_EQ(await_worker("one").at("pid"), worker);
  second.signal(SIGHUP);
  EXPECT_EQ(second.wait(), 0);
  await("the worker to end", [&] { return !is_alive(worker); });
}

TEST_F(OverSsh, ARestoredBackupGetsWorkersOfItsOwn) {
  start_sshd();
  provision("one");
  const pid_t worker = await_worker("one").at("pid");
  ok("rota backup copy; rota start --dir copy --take-over");
  auto& of_copy = provision("one --dir copy", "second");
  await_log("joined as one", "second");
  ok("rota stop --dir copy");
  EXPECT_EQ(of_copy.wait(), 0);
  EXPECT_EQ(await_worker("one").at("pid"), worker);
}

TEST_F(OverSsh, EachFailureOfAHostSaysWhy) {
  start_sshd();
  auto& logins = provision("stranger unknown good");
  await_log("stranger: the login was refused (");
  await_log("unknown: ssh does not trust the host's key (");
  await_worker("good");
  logins.signal(SIGTERM);
  EXPECT_EQ(logins.wait(), 0);

  provision("bare --rota /no/such/rota");
  await_log("bare: the host has no `rota` at /no/such/rota (");
  provision("full --workdir /dev/null/work");
  await_log("full: cannot use --workdir '/dev/null/work'");
  await_log("full: the worker has failed with status 2; trying again in 2s");
}

TEST_F(Program, ProvisioningOverSshRefusesBadInput) {
  const std::string command = "rota provision ssh --ssh false ";
  EXPECT_THAT(fails(1, command + "one"), HasSubstr("no instance is running"));
  ok("rota start --no-worker");
  EXPECT_THAT(fails(1, command + "one"), HasSubstr("start it with --listen"));
  EXPECT_THAT(fails(2, command), HasSubstr("HOST is missing"));
  EXPECT_THAT(fails(2, command + "one two ann@ONE"),
              HasSubstr("given twice (as 'one' and 'ann@ONE')"));
  EXPECT_THAT(fails(2, command + "-- -p"), HasSubstr("'-p' is not a host"));
  EXPECT_THAT(fails(2, command + "'one two'"), HasSubstr("is not a host"));
  EXPECT_THAT(fails(2, command + "one --cpus 0"), HasSubstr("--cpus 0"));
  EXPECT_THAT(fails(2, command + "one --ssh-option=-v"), HasSubstr("such as Port=2222"));
  EXPECT_THAT(fails(2, command + "one --access gone"), HasSubstr("no access file"));
  EXPECT_THAT(fails(2, command + "one --at /a"), HasSubstr("takes no --at"));
  EXPECT_THAT(fails(1, "rota provision ssh one --ssh no-such-ssh"), HasSubstr("'no-such-ssh'"));
  EXPECT_THAT(fails(2, "rota ssh-worker --access tmp/access"), HasSubstr("use `rota worker`"));
  EXPECT_TRUE(has("tmp"));
}

}  // namespace
}  // namespace rota::test
