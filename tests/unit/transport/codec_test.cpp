// Tests the encoding of messages, and that the decoder refuses what is malformed.
#include "transport/codec.hpp"

#include "tests/support/matchers.hpp"
#include "transport/wire.hpp"

namespace rota::test {
namespace {

struct Older {
  std::string name;
  ROTA_FIELDS(name)
};

struct Newer {
  std::string name;
  int added = 7;
  ROTA_FIELDS(name, added)
};

Envelope many_jobs() {
  const auto environment = share(Words(10'000, 'e'));
  const auto options = share(JobOptions{.priority = -5});
  const NewJob job{"\xff name", {.command = "cmd", .options = options, .environment = environment}};
  const Submit submit{.token = "token", .jobs = std::vector(100, job)};
  return {.from = {Role::client, 3}, .to = {Role::queue}, .request = 9, .message = submit};
}

TEST(Codec, WritesASharedValueOnceAndReadsItBackShared) {
  const auto frame = transport::to_frame(many_jobs());
  EXPECT_LT(frame.size(), 13'000U);
  const auto envelope = transport::from_frame(frame);
  const auto& jobs = std::get<Submit>(envelope.message).jobs;
  EXPECT_EQ(envelope.request, 9U);
  EXPECT_EQ(jobs.at(99).name, "\xff name");
  EXPECT_EQ(jobs[99].program.options->priority, -5);
  EXPECT_EQ(jobs[99].program.environment, jobs[0].program.environment);
}

TEST(Codec, FormsCanGrowAtTheEnd) {
  EXPECT_EQ(transport::decode<Newer>(transport::encode(Older{"a"})).added, 7);
  EXPECT_EQ(transport::decode<Older>(transport::encode(Newer{"a", 1})).name, "a");
}

TEST(Codec, ReadsAJobsOptionsInTheOrderInWhichJournalsHoldThem) {
  const Request request{.nodes = 3};
  const Shared<int> null;
  std::string stored;
  transport::Encoder{stored}.put_all(
      request, 5, true, std::string{"/home"}, std::string{"sub"}, std::vector<std::string>{"A=1"},
      std::string{"out"}, std::string{"err"}, 077, 2, false, Indices{}, 4, true,
      std::vector<Dependency>{}, true, false, Duration{6}, Duration{7}, null, true, null, null,
      null, share(std::string{"script"}), null, 8, share(SoftLimits{{1, 9}}), share(FilePlan{}));
  const auto read = transport::decode<JobOptions>(stored);
  const auto& process = read.process;
  ASSERT_TRUE(process.script && process.limits && process.file_plan);
  EXPECT_EQ(std::tuple(*process.script, process.limits->at(1)), std::tuple("script", 9U));
  const JobOptions expected{.request = read.request,
                            .process = {.submit_folder = "/home",
                                        .cwd = "sub",
                                        .env = {"A=1"},
                                        .output = "out",
                                        .error = "err",
                                        .file_plan = process.file_plan,
                                        .umask = 077,
                                        .limits = process.limits,
                                        .script = process.script,
                                        .runtime = Duration{7}},
                            .priority = 5,
                            .hold = true,
                            .retries = 2,
                            .requeue = false,
                            .max_running = 4,
                            .fail_fast = true,
                            .streamed = true,
                            .delay = Duration{6},
                            .spread = true,
                            .ranks = 8};
  EXPECT_EQ(read, expected);
  EXPECT_EQ(read.request.nodes, 3U);
}

TEST(Codec, RefusesWhatIsOutOfRangeOrTooLargeToBeTrue) {
  EXPECT_THROW(transport::decode<std::uint8_t>(transport::encode(256)), transport::DecodeError);
  EXPECT_THROW(transport::decode<std::uint32_t>(transport::encode(-1)), transport::DecodeError);
  EXPECT_THROW(transport::decode<State>(transport::encode(99)), transport::DecodeError);
  EXPECT_THROW(transport::decode<std::vector<int>>("\xdd\x7f\xff\xff\xff"), transport::DecodeError);
}

TEST(Codec, EveryTruncatedFrameIsRefused) {
  const auto frame = transport::to_frame(many_jobs());
  for (std::size_t length = 0; length < frame.size(); length += 7) {
    EXPECT_THROW(transport::from_frame(frame.substr(0, length)), transport::DecodeError) << length;
  }
}

}  // namespace
}  // namespace rota::test
