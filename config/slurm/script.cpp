#include "config/slurm/script.hpp"

#include <fmt/core.h>

#include <utility>

#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {

std::vector<std::string> words_of_directive(std::string_view text) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t place = 0; place < text.size() && (quote != 0 || text[place] != '#'); ++place) {
    const char letter = text[place];
    const bool was_in_word =
        std::exchange(is_in_word, quote != 0 || (letter != ' ' && letter != '\t'));
    if (!is_in_word) continue;
    if (!was_in_word) words.emplace_back();
    if (letter == '\\' && place + 1 < text.size()) {
      words.back() += text[++place];
    } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw InputError(fmt::format("a {} is not closed", quote));
  return words;
}

const SlurmFlags& sbatch_flags() {
  static const auto flags = [] {
    SlurmFlags all;
    add_flags(all, SlurmFlag::Use::honoured,
              "array/a= begin/b= chdir/D= cpus-per-gpu= cpus-per-task/c= dependency/d= error/e= "
              "exclude/x= exclusive? export= gpu-bind= gpus/G= gpus-per-node= gpus-per-task= gres= "
              "help/h hold/H ignore-pbs job-name/J= mem= mem-per-cpu= mem-per-gpu= mincpus= nice? "
              "no-requeue nodelist/w= nodes/N= ntasks/n= ntasks-per-node= open-mode= output/o= "
              "parsable priority= quiet/Q requeue signal= tasks-per-node>ntasks-per-node= time/t= "
              "tmp= version/V wait/W wrap=");
    add_flags(all, SlurmFlag::Use::ignored,
              "account/A= acctg-freq= cluster= clusters/M= comment= contiguous core-spec/S= "
              "cpu-freq= delay-boot= distribution/m= extra= get-user-env? gpu-freq= gres-flags= "
              "hint= kill-on-invalid-dep= mail-type= mail-user= mcs-label= mem-bind= network= "
              "no-kill/k? ntasks-per-core= ntasks-per-socket= oom-kill-step? oversubscribe/s "
              "partition/p= prefer= profile= propagate? qos/q= reservation= segment= spread-job "
              "switches= thread-spec= threads-per-core= time-min= use-min-nodes verbose/v "
              "wait-all-nodes= wckey=");
    add_flags(all, SlurmFlag::Use::refused,
              "batch= bb= bbf= cluster-constraint= constraint/C= container= container-id= "
              "cores-per-socket= deadline= export-file= extra-node-info/B= gid= gpus-per-socket= "
              "input/i= licenses/L= nodefile/F= ntasks-per-gpu= overcommit/O reboot runtime= "
              "sockets-per-node= test-only tres-bind= tres-per-task= uid=");
    return all;
  }();
  return flags;
}

Options read_sbatch_variables() {
  // Slurm's other variables are for options that Rota ignores.
  return read_slurm_variables(
      sbatch_flags(),
      "SBATCH_ACCOUNT=account SBATCH_ARRAY_INX=array SBATCH_BATCH=batch SBATCH_BURST_BUFFER=bb "
      "SBATCH_CLUSTER_CONSTRAINT=cluster-constraint SBATCH_CONSTRAINT=constraint "
      "SBATCH_CONTAINER=container SBATCH_CONTAINER_ID=container-id "
      "SBATCH_CPUS_PER_GPU=cpus-per-gpu SBATCH_ERROR=error SBATCH_EXCLUSIVE=exclusive "
      "SBATCH_EXPORT=export SBATCH_GPU_BIND=gpu-bind SBATCH_GPUS=gpus "
      "SBATCH_GPUS_PER_NODE=gpus-per-node SBATCH_GPUS_PER_SOCKET=gpus-per-socket "
      "SBATCH_GPUS_PER_TASK=gpus-per-task SBATCH_GRES=gres SBATCH_IGNORE_PBS=ignore-pbs "
      "SBATCH_INPUT=input SBATCH_JOB_NAME=job-name SBATCH_MEM_PER_CPU=mem-per-cpu "
      "SBATCH_MEM_PER_GPU=mem-per-gpu SBATCH_MEM_PER_NODE=mem SBATCH_NO_REQUEUE=no-requeue "
      "SBATCH_OPEN_MODE=open-mode SBATCH_OUTPUT=output SBATCH_OVERCOMMIT=overcommit "
      "SBATCH_PARTITION=partition SBATCH_QOS=qos SBATCH_REQUEUE=requeue SBATCH_RUNTIME=runtime "
      "SBATCH_SIGNAL=signal SBATCH_TIMELIMIT=time SBATCH_TRES_BIND=tres-bind "
      "SBATCH_TRES_PER_TASK=tres-per-task SBATCH_WAIT=wait");
}

void check_script(const std::string& name, std::string_view script) {
  const auto refuse = [&](std::string_view why) {
    throw InputError(fmt::format("{}: {}", name, why));
  };
  if (script.size() > largest_script_bytes)
    refuse("a script has at most " + size_text(largest_script_bytes));
  if (trimmed(script).empty()) refuse("the script is empty");
  if (script.starts_with("\xef\xbb\xbf") || script.starts_with("\xff\xfe") ||
      script.starts_with("\xfe\xff"))
    refuse(
        "the script begins with a byte order mark, which no shell reads: save it as plain UTF-8");
  if (!script.starts_with("#!"))
    refuse("the script's first line must be #! and its interpreter, such as #!/bin/bash");
  if (script.find('\0') != std::string_view::npos) refuse("the script holds a NUL");
  if (script.find("\r\n") != std::string_view::npos || script.find('\r') < script.find('\n'))
    refuse(
        "the script has DOS line breaks (CR), which a shell takes for part of each line: convert "
        "it with dos2unix");
}

Options read_directives(const std::string& name, std::string_view script) {
  Options options;
  for (int number = 0; const auto line : split(script, '\n')) {
    ++number;
    if (const auto text = trimmed(line); !text.empty() && !text.starts_with('#')) break;
    // Slurm still reads its older mark.
    const std::string_view mark = line.starts_with("#SLURM -") ? "#SLURM" : "#SBATCH";
    if (!line.starts_with(mark)) continue;
    try {
      const auto others = parse_slurm_flags(
          sbatch_flags(), words_of_directive(line.substr(mark.size())), true, options);
      if (others.empty()) continue;
      throw InputError(others[0] == "hetjob"
                           ? "hetjob is not supported by Rota"
                           : in_quotes(others[0]) + " is no option (does a value need quotes?)");
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", name, number, error.what()));
    }
  }
  return options;
}

}  // namespace rota::config
