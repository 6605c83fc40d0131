// These tests cover keys, through the command line and, for what no command sends, the library.
#include <csignal>

#include "client/client.hpp"
#include "tests/e2e/fixture.hpp"
#include "transport/key_ring.hpp"
#include "transport/wire.hpp"

namespace rota::test {
namespace {

class Keys : public Program {
 protected:
  void start(const std::string& options = "--cpus 4") {
    ok("rota start --listen 127.0.0.1:0 " + options);
  }
  /// Starts /team, /team/inner and /team2.
  void start_tree() {
    start();
    ok("rota nest --name team --cpus 2; rota nest --name team2 --cpus 1;"
       "rota --at /team nest --name inner --cpus 1; rota --at /team/inner status;"
       "rota --at /team2 status");
  }
  /// Makes a key, and saves its access file under its name.
  void make(const std::string& name, const std::string& options) {
    ok("umask 077; rota access create " + name + " " + options + " >" + name);
  }
  std::vector<std::string> key_names(const std::string& options = "") {
    std::vector<std::string> names;
    for (const auto& key : lines("access list " + options)) names.push_back(key.at("name"));
    return names;
  }
  os::Child& join(const std::string& name, const std::string& key) {
    auto& worker = in_background("exec rota worker --cpus 2 --name " + name + " --access " + key,
                                 name + ".log");
    await(name + " to join", [&] {
      return std::ranges::any_of(lines("workers"),
                                 [&](const Json& row) { return row["name"] == name; });
    });
    return worker;
  }
  /// Returns the variables that a task of that instance has, under a worker with that key.
  std::string as_task(const std::string& key, const std::string& at) {
    return "ROTA_DIR=$PWD/unshared ROTA_TASK_DIR=$PWD/unshared ROTA_TASK_ACCESS=$PWD/" + key +
           " ROTA_TASK_AT=" + at +
           " ROTA_TASK_KEY=" + transport::KeyRing{path() / "instance/keys"}.task_key_of(at) + " ";
  }
  /// Returns why the instance refuses the request, or an empty text if it does not.
  template <ClientRequest Kind>
  std::string refusal_of(const std::string& key, Kind request, const std::string& at = "") {
    try {
      client::Client{{.access_file = path() / key, .at = at}}.ask(std::move(request));
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }
};

/// Stands for a process that is no client, and sends whatever a test wants.
class OwnLink {
 public:
  OwnLink(Address self, const client::Destination& destination)
      : self_(self), link_(transport::dial(self, client::locator(destination))) {}

  void send(Address to, Message message) {
    if (!std::exchange(has_connected_, true)) next<Connected>();
    link_->send(to, transport::to_frame({self_, to, 0, std::move(message)}));
  }
  /// Waits for a message of that kind.
  template <class Kind>
  Envelope next() {
    const auto deadline = os::steady_now() + 40s;
    for (;;) {
      for (; !received_.empty(); received_.pop_front()) {
        if (!is_one_of<Kind>(received_.front().message)) continue;
        auto envelope = std::move(received_.front());
        received_.pop_front();
        return envelope;
      }
      if (os::steady_now() > deadline) throw std::logic_error("no such message came");
      link_->wait({}, 1s, [&](Envelope& envelope) { received_.push_back(envelope); });
    }
  }
  /// Waits until the instance refuses this link, and returns why.
  std::string refusal() {
    try {
      next<Quit>();
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

 private:
  Address self_;
  std::unique_ptr<transport::Link> link_;
  std::list<Envelope> received_;
  bool has_connected_ = false;
};

TEST_F(Keys, AClientsKeyReachesOneSubtree) {
  start_tree();
  make("ann", "--role client --at /team");
  const std::string ann = "rota --access ann ";
  EXPECT_EQ(ok(ann + "run -- printenv ROTA_INSTANCE"), "/team");
  for (const std::string inside : {"inner", "/team/inner", "/team//inner/", "1"})
    EXPECT_EQ(lines("status --access ann --at " + inside).at(0)["path"], "/team/inner") << inside;
  EXPECT_EQ(lines("tree --access ann").size(), 2U);
  for (const std::string outside :
       {"status --at /", "jobs --at /team2", "submit --at /team2 -- true", "stop --at /",
        "cancel 2 --at /", "status --at /2", "status --at ../team2", "status --at /nowhere",
        "resize /team --cpus 3", "access list --at /"}) {
    EXPECT_THAT(fails(1, ann + outside), HasSubstr("the key 'ann' reaches only /team and"))
        << outside;
  }
  // The hub does not believe the file.
  ok("sed 's|^key-path .*|key-path /|' ann >edited");
  EXPECT_THAT(fails(1, "rota --access edited jobs"), HasSubstr("reaches only /team"));
  EXPECT_THAT(fails(1, "rota worker --access ann"), HasSubstr("is a client's"));
  EXPECT_THAT(column("state", ""), ElementsAre("running", "running"));
  EXPECT_THAT(lines("jobs --all --at /team2"), IsEmpty());
  EXPECT_EQ(lines("workers").size(), 1U);
}

TEST_F(Keys, AClientStagesFilesButCannotUseTheFileServerItself) {
  start_tree();
  make("ann", "--role client --at /team");
  write("in", "hello\n");
  ok("rota --access ann submit --wait --stage-in in --stage-out out -- cp in out");
  EXPECT_EQ(read("out"), "hello\n");
  EXPECT_THAT(fails(2, "rota --access ann submit --stage-in absent -- true"),
              HasSubstr("is missing"));
  const auto file = (path() / "in").string();
  for (const std::string at : {"", "/team"}) {
    EXPECT_THAT(refusal_of("ann", Fetch{.extents = {{file, 0, 5}}}, at),
                HasSubstr("is a client's"));
    EXPECT_THAT(refusal_of("ann", ListInputs{.inputs = {{file}}}, at), HasSubstr("is a client's"));
    EXPECT_THAT(refusal_of("ann", Upload{}, at), HasSubstr("is a client's"));
  }
}

TEST_F(Keys, AReadersKeyChangesNothing) {
  start("--cpus 2 --split");
  make("eye", "--role reader");
  ok("rota submit -- sh -c 'echo said; exit 3'; rota submit --hold -- true");
  const std::string eye = "rota --access eye ";
  EXPECT_THAT(fails(1, eye + "wait 1"), AllOf(HasSubstr("code 3"), Not(HasSubstr("reader"))));
  EXPECT_EQ(ok(eye + "logs --follow 1"), "said");
  for (const std::string look : {"jobs --all", "show 1", "why 2", "status", "workers", "tree",
                                 "metrics", "overhead", "access list"})
    EXPECT_THAT(ok(eye + look), Not(IsEmpty())) << look;
  for (const std::string change :
       {"submit -- true", "submit --stage-in gate -- true", "cancel 2", "release 2", "retry 1",
        "purge 1", "update 2 --priority 1", "drain w", "preset use fcfs", "nest --name a", "stop",
        "worker", "access create more --role reader", "access revoke eye"}) {
    EXPECT_THAT(fails(1, eye + change), HasSubstr("the key 'eye' is a reader's")) << change;
  }
  EXPECT_THAT(refusal_of("eye", ReadOutput{.job = {.job = JobId{1}}, .owner = true}),
              HasSubstr("is a reader's"));
  EXPECT_THAT(column("state", "--all"), ElementsAre("failed", "held"));
  // The reader's wait has not counted as a report of the failure.
  EXPECT_EQ(ok("rota release 2; rota wait 2; rota wait || echo $?"), "1");
}

TEST_F(Keys, AWorkersKeyRunsTasksButNeitherSubmitsNorReads) {
  start("--no-worker");
  make("node", "--role worker");
  join("w1", "node");
  join("w2", "node");
  write("in", "hello\n");
  ok("rota submit --wait --stage-in in --stage-out out -- cp in out");
  EXPECT_EQ(read("out"), "hello\n");
  // Each rank waits at a barrier, which needs the instance.
  write("rank",
        "for step in barrier_in finalize; do\n"
        "  echo cmd=$step >&$PMI_FD; read -r answer <&$PMI_FD; echo $answer\n"
        "done");
  EXPECT_THAT(ok("rota run --nodes 2 --ranks 2 -- bash rank"), HasSubstr("barrier_out"));
  for (const std::string command :
       {"submit -- true", "jobs", "logs 1", "status", "workers", "stop", "status --at /a",
        "access list", "access create more --role worker"}) {
    EXPECT_THAT(fails(1, "rota --access node " + command),
                HasSubstr("the key 'node' is a worker's"))
        << command;
  }
  EXPECT_THAT(refusal_of("node", CreateKey{}), HasSubstr("is a worker's"));
  EXPECT_EQ(status()["dropped"], 0);
}

TEST_F(Keys, OnlyAWorkersKeySpeaksForSlices) {
  start("--no-worker");
  make("node", "--role worker");
  make("ann", "--role client");
  const auto with = [&](const char* key) {
    return client::Destination{.access_file = path() / key};
  };
  const Address policy{Role::policy, 77};
  const Address resource{Role::resource, 77};
  const auto worker = Address::of(WorkerId{1U << 30U});
  OwnLink child{{Role::child, 77}, {.folder = path() / "instance"}};
  child.send({Role::child, 0}, Crowded{});
  await("the hub to have heard from the child", [&] { return status()["dropped"] == 1; });

  OwnLink slice{worker, with("node")};
  slice.send(resource, Report{});
  EXPECT_EQ(child.next<Report>().from, worker);

  EXPECT_THAT(OwnLink(worker, with("ann")).refusal(), HasSubstr("is a client's"));
  for (const auto& self : {Address{Role::child, 77}, resource, policy, Address{Role::policy}})
    EXPECT_THAT(OwnLink(self, with("node")).refusal(), HasSubstr("cannot stand for"));
  // None of those has taken the child's place.
  slice.send(resource, Hello{});
  EXPECT_EQ(child.next<Hello>().from, worker);
}

TEST_F(Keys, AKeyCannotTakeAnotherWorkersConnection) {
  start("--no-worker");
  make("node", "--role worker");
  make("other", "--role worker");
  make("eye", "--role reader");
  join("w1", "node");
  const auto victim = Address::of(
      client::Client{{.access_file = path() / "eye"}}.ask(ListWorkers{}).rows.at(0).info.id);
  EXPECT_THAT(OwnLink(victim, {.access_file = path() / "eye"}).refusal(),
              HasSubstr("is a reader's"));
  OwnLink impostor{victim, {.access_file = path() / "other"}};
  impostor.send({Role::resource}, Report{.presence = Report::Presence::gone});
  await("its two frames to be dropped", [&] { return status()["dropped"] == 2; });
  EXPECT_EQ(ok("rota run -- printenv ROTA_WORKER"), "w1");
  EXPECT_THAT(read("w1.log"), Not(HasSubstr("lost the instance")));
}

TEST_F(Keys, RevokingCutsOffWorkersAndWaitingClientsAtOnce) {
  start("--no-worker --set worker-timeout=3s");
  make("node", "--role worker");
  make("spare", "--role worker");
  make("ann", "--role client");
  auto& worker = join("w1", "node");
  ok("rota submit -- ./gate g");
  const auto task = await_file("g");
  join("w2", "spare");
  auto& follower = in_background("exec rota --access ann logs --follow 1", "follower.log");
  await("the output", [&] { return read("follower.log") == "before\n"; });

  ok("rota access revoke ann");
  EXPECT_EQ(follower.wait(), 1);
  EXPECT_THAT(read("follower.log"), HasSubstr("has been revoked"));
  ok("rota access revoke node");
  EXPECT_EQ(worker.wait(), 1);
  EXPECT_THAT(read("w1.log"), HasSubstr("has been revoked"));
  await("its task to end", [&] { return !is_alive(task); });
  open_gate("g");
  ok("rota wait 1");
  EXPECT_THAT(column("workers", "1"), ElementsAre(R"(["w2"])"));

  // A new key of the same name does not revive the old one.
  ok("rota access create ann --role client >ann2; rota --access ann2 status");
  for (const std::string command : {"status --access ann", "worker --access node"})
    EXPECT_THAT(fails(1, "rota " + command), HasSubstr("its key has been revoked")) << command;
  EXPECT_THAT(read("instance/log"), HasSubstr("revoked the key node"));
}

TEST_F(Keys, AConnectionThatIgnoresItsRevocationGetsNothingMore) {
  start("--no-worker");
  make("ann", "--role client");
  client::Client open{{.access_file = path() / "ann"}};
  open.ask(GetStatus{});
  ok("rota access revoke ann");
  for (int tries = 0; tries < 3; ++tries) EXPECT_THROW(open.ask(Stop{}), Error);
  EXPECT_EQ(status()["state"], "running");
}

TEST_F(Keys, KeysAndRevocationsOutlastACrash) {
  start("--no-worker");
  make("ann", "--role client --group physics");
  make("node", "--role worker");
  make("gone", "--role worker");
  join("w1", "node");
  auto& frozen = join("w2", "gone");
  const auto before = lines("access list");
  frozen.signal(SIGSTOP);
  kill_and_await(status()["pid"]);
  ok("rota start --set worker-timeout=2s");
  EXPECT_EQ(lines("access list"), before);
  EXPECT_EQ(before.at(0)["group"], "physics");

  // This worker is away when its key is revoked, and learns of that when it comes back.
  ok("rota access revoke gone");
  kill_and_await(status()["pid"]);
  ok("rota start");
  frozen.signal(SIGCONT);
  EXPECT_EQ(frozen.wait(), 1);
  EXPECT_THAT(read("w2.log"), HasSubstr("its key has been revoked"));
  EXPECT_EQ(ok("rota --access ann run -- printenv ROTA_WORKER"), "w1");
  EXPECT_THAT(key_names("--access instance/access"), ElementsAre("ann", "node"));
}

TEST_F(Keys, AClientMakesAndRevokesOnlyKeysWithinItsOwnPower) {
  start_tree();
  make("lead", "--role client --at /team --group physics");
  make("top", "--role client");
  make("node", "--role worker");
  make("guest", "--role reader --at /team");
  make("ann", "--role client --access lead --at inner");
  make("eye", "--role reader --access ann");
  EXPECT_THAT(key_names("--access lead"), ElementsAre("ann", "eye", "guest", "lead"));
  const auto eye = lines("access list --at /team/inner").at(1);
  EXPECT_EQ(eye["path"], "/team/inner");
  EXPECT_EQ(eye["group"], "physics");
  EXPECT_EQ(eye["made_by"], "ann");

  EXPECT_THAT(fails(1, "rota --access top access create w --role worker"),
              HasSubstr("a worker's key"));
  EXPECT_THAT(fails(1, "rota --access top access revoke node"), HasSubstr("a worker's key"));
  EXPECT_THAT(fails(1, "rota --access lead access create x --role client --group law"),
              HasSubstr("its own group"));
  EXPECT_THAT(fails(1, "rota --access lead access revoke guest"), HasSubstr("its own group"));
  EXPECT_THAT(fails(2, "rota --access ann access revoke lead"), HasSubstr("no key named 'lead'"));
  const CreateKey wider{.key = {.name = "x", .path = "/team"},
                        .public_key = transport::make_key_pair().public_key};
  EXPECT_THAT(refusal_of("ann", wider), HasSubstr("reaches only /team/inner"));
  EXPECT_THAT(refusal_of("ann", RevokeKey{"/", "top"}), HasSubstr("reaches only /team/inner"));
  EXPECT_THAT(refusal_of("ann", ListKeys{"/team"}), HasSubstr("reaches only /team/inner"));

  EXPECT_EQ(ok("rota --access lead access revoke lead 2>&1"),
            "rota: revoked lead\nrota: revoked ann, which was made with lead\n"
            "rota: revoked eye, which was made with ann");
  EXPECT_THAT(key_names(), ElementsAre("guest", "node", "top"));
}

TEST_F(Keys, BadInputMakesNoKey) {
  ok("rota start --no-worker");
  EXPECT_THAT(fails(1, "rota access create a --role client"), HasSubstr("--listen"));
  EXPECT_THAT(key_names(), IsEmpty());
  EXPECT_EQ(transport::KeyRing{path() / "instance/keys"}.task_key_of("/"), "");
  ok("rota stop");
  start();
  make("ann", "--role client");
  ok("rota nest --name team");
  for (const auto& [words, cause] : std::map<std::string, std::string>{
           {"create a", "--role is missing"},
           {"create a --role raeder", "did you mean 'reader'"},
           {"create 'a b' --role client", "the key's name 'a b'"},
           {"create a --role client --group x,y", "--group 'x,y'"},
           {"create a --role worker --at /team", "workers join the root"},
           {"create a --role client --at /taem", "team"},
           {"create ann --role reader", "already a key named 'ann'"},
           {"revoke nobody", "no key named 'nobody'"}}) {
    EXPECT_THAT(fails(2, "rota access " + words), HasSubstr(cause)) << words;
  }
  fails(1, "rota access create lost --role client >/dev/full");
  EXPECT_THAT(key_names(), ElementsAre("ann"));
  EXPECT_THAT(ok("umask 022; rota access create open --role reader 2>&1 >open"),
              HasSubstr("chmod 600"));

  ok("rota stop; sed -i 's/,client,/,clint,/' instance/keys");
  EXPECT_THAT(fails(1, "rota start"), HasSubstr("is damaged at its line 'key:ann'"));
}

TEST_F(Keys, AnAccessFileSurvivesEditorsAndShells) {
  start_tree();
  make("ann", "--role reader --at /team");
  for (const std::string save :
       {"sed 's/$/\\r/' ann", "tr '\\n' '\\r' <ann", "printf '\\xef\\xbb\\xbf'; tac ann",
        "iconv -t UTF-16 ann", "echo Here is your key:; sed 's/^/>  /' ann; echo Regards",
        "tr '\\n' ' ' <ann", "cat ann ann"}) {
    ok("{ " + save + "; } >saved");
    EXPECT_EQ(lines("status --access saved").at(0)["path"], "/team") << save;
  }
  for (const auto& [save, cause] :
       std::map<std::string, std::string>{{"head -c -9 ann", "`secret-key` is malformed"},
                                          {"grep -v server ann", "no line `server-key`"},
                                          {"cat ann instance/access", "two different lines"}}) {
    EXPECT_THAT(fails(2, save + " >saved; rota status --access saved"), HasSubstr(cause)) << save;
  }
}

TEST_F(Keys, ATaskUsesItsOwnInstanceWithItsWorkersKey) {
  start_tree();
  make("node", "--role worker");
  make("eye", "--role reader");
  write("in", "hello\n");
  const auto in_team = as_task("node", "/team");
  EXPECT_EQ(ok(as_task("node", "/") + "rota run -- printenv ROTA_INSTANCE"), "/");
  EXPECT_EQ(ok(in_team + "rota run --stage-in in -- sh -c 'echo $ROTA_INSTANCE $(cat in)'"),
            "/team hello");
  EXPECT_EQ(ok(in_team + "rota --at inner run -- printenv ROTA_INSTANCE"), "/team/inner");
  EXPECT_EQ(ok(in_team + "$(rota slurm-path)/sbatch --parsable -d singleton --wrap true"), "3");
  for (const auto& task : {in_team, as_task("instance/access", "/team")}) {
    EXPECT_THAT(fails(1, task + "rota --at / jobs"), HasSubstr("a task's key reaches only /team"));
    EXPECT_THAT(fails(1, task + "rota access create x --role reader"), HasSubstr("a task's key"));
  }
  for (const std::string wrong : {"ROTA_TASK_AT=/team2", "ROTA_TASK_AT=/", "ROTA_TASK_KEY=00"})
    EXPECT_THAT(fails(1, in_team + wrong + " rota jobs"), HasSubstr("ROTA_TASK_KEY is not"))
        << wrong;
  EXPECT_THAT(fails(1, in_team + "ROTA_TASK_KEY= rota jobs"), HasSubstr("is a worker's"));
  EXPECT_THAT(fails(1, as_task("eye", "/team") + "rota submit -- true"),
              HasSubstr("not a worker's"));

  // What the command or the script names wins.
  for (const std::string own :
       {"ROTA_DIR=instance rota", "rota --dir instance", "rota --access eye"})
    EXPECT_EQ(Json::parse(ok(in_team + own + " status --json"))["path"], "/") << own;
  ok("rota access revoke node");
  EXPECT_THAT(fails(1, in_team + "rota jobs"), HasSubstr("revoked"));
}

}  // namespace
}  // namespace rota::test
