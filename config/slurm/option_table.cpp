#include "config/slurm/option_table.hpp"

#include "core/model/ids.hpp"

namespace rota::config {
namespace {

using enum SlurmFlag::Use;
using CommandSet = unsigned;

constexpr CommandSet set_of(SlurmCommand command) { return 1U << raw(command); }
constexpr auto sbatch = set_of(SlurmCommand::sbatch);
constexpr auto salloc = set_of(SlurmCommand::salloc);
constexpr auto srun = set_of(SlurmCommand::srun);
constexpr auto squeue = set_of(SlurmCommand::squeue);
constexpr auto sacct = set_of(SlurmCommand::sacct);
constexpr auto scancel = set_of(SlurmCommand::scancel);
constexpr auto sinfo = set_of(SlurmCommand::sinfo);
constexpr auto scontrol = set_of(SlurmCommand::scontrol);
constexpr auto sbcast = set_of(SlurmCommand::sbcast);
constexpr auto sacctmgr = set_of(SlurmCommand::sacctmgr);
constexpr auto sshare = set_of(SlurmCommand::sshare);
constexpr auto submitters = sbatch | salloc | srun;
constexpr auto listers = squeue | sacct | sinfo;

struct OptionRow {
  CommandSet commands;
  SlurmFlag::Use use;
  std::string_view options;  ///< `add_flags` says how these are written.
  /// This says what the options do, why they can be ignored, or why they are refused.
  std::string_view note;
};

// The table has every option of Slurm 26.11, and those that older versions had in common use.
// clang-format off
constexpr OptionRow option_rows[] = {
    // These give a job's size.
    {submitters, honoured, "nodes/N=", "The number of workers, or a range"},
    {submitters, honoured, "ntasks/n=", "The number of tasks, which are srun's processes"},
    {submitters, honoured, "ntasks-per-node= tasks-per-node>ntasks-per-node=", "The tasks on each node"},
    {submitters, honoured, "ntasks-per-gpu= ntasks-per-tres>ntasks-per-gpu=", "The tasks that share each GPU"},
    {submitters, honoured, "cpus-per-task/c= cpus-per-gpu= mincpus=", "The CPUs of each task, GPU or node"},
    {submitters, honoured, "overcommit/O", "Lets a node's tasks share the CPUs of one"},
    {submitters, honoured, "sockets-per-node= cores-per-socket= threads-per-core= extra-node-info/B= ntasks-per-socket=",
     "With --nodes alone, these multiply to the tasks on each node"},
    {submitters, honoured, "gpus/G= gpus-per-node= gpus-per-task= gpus-per-socket=", "GPUs, as [TYPE:]COUNT"},
    {submitters, honoured, "gres=", "GPUs and workers' resources on each node, as NAME[:TYPE][:COUNT]"},
    {submitters, honoured, "tres-per-task=", "The CPUs and GPUs of each task"},
    {submitters, honoured, "licenses/L=", "Counts of workers' resources, as NAME[:COUNT]"},
    {submitters, honoured, "mem= mem-per-cpu= mem-per-gpu=", "The memory of each node, CPU or GPU of a job"},
    {submitters, honoured, "tmp=", "The disk space on each node"},
    {submitters, honoured, "time/t=", "The time limit"},
    {submitters, honoured, "exclusive?", "Gives a job all the CPUs and GPUs that its workers have alike, or a step CPUs of its own"},

    // These say where and when a job runs.
    {submitters, honoured, "constraint/C= prefer=", "The workers' `feature` label that a job needs, or prefers"},
    {submitters, honoured, "nodelist/w= nodefile/F= exclude/x=", "The nodes to use, or to leave out"},
    {submitters, honoured, "distribution/m=", "How a step's tasks lie on its nodes"},
    {submitters, honoured, "gpu-bind= tres-bind=", "Which of a step's GPUs each task sees"},
    {submitters, honoured, "begin/b= hold/H", "Puts the job off until a time, or until it is released"},
    {submitters, honoured, "dependency/d=", "The jobs that must start or end first"},
    {submitters, honoured, "nice? priority=", "The job's place in the order"},
    {sbatch, honoured, "array/a=", "Runs the script once for each index"},
    {sbatch, honoured, "requeue? no-requeue", "Whether the job may run again after a loss"},
    {salloc | srun, honoured, "immediate/I?", "Gives up if there is no room within that many seconds"},

    // These say how a job's processes run.
    {submitters, honoured, "job-name/J=", "The job's name"},
    {submitters, honoured, "account/A= partition/p= qos/q= comment=", "Only recorded, to be shown and to filter by"},
    {submitters, honoured, "chdir/D=", "The working folder"},
    {sbatch | salloc, honoured, "signal=", "A signal before the time limit, as [B:]SIGNAL[@SECONDS]"},
    {sbatch | srun, honoured, "output/o= error/e= input/i= open-mode=", "The files of the standard streams"},
    {sbatch | srun, honoured, "export=", "The variables to pass on"},
    {sbatch, honoured, "wrap=", "Runs this command line in place of a script"},
    {sbatch, honoured, "ignore-pbs", "Skips #PBS and #BSUB lines"},
    {sbatch, honoured, "parsable", "Prints only the job's id"},
    {sbatch, honoured, "wait/W", "Waits for the job, and exits as it does"},
    {sbatch, honoured, "test-only", "Checks the job and prints its size, but submits nothing"},
    {salloc, honoured, "kill-command/K?", "Signals the command when the job ends"},
    {srun, honoured, "exact whole overlap?", "How a step shares its job's CPUs and GPUs with other steps"},
    {srun, honoured, "relative/r=", "The first of the job's nodes that a step may use"},
    {srun, honoured, "kill-on-bad-exit/K?", "Ends every task when one fails"},
    {srun, honoured, "wait/W=", "Ends the other tasks that many seconds after the first has ended"},
    {srun, honoured, "label/l", "Puts the task's number before each line"},
    {srun, honoured, "unbuffered/u", "Passes output on at once, and not in whole lines"},
    {srun, honoured, "pty?", "Gives the first task a terminal, and drops the output of the others"},
    {srun, honoured, "multi-prog", "Reads each task's command from a file"},
    {srun, honoured, "mpi=", "The tasks are offered PMI-1 and PMIx, but not PMIx with `none`"},
    {srun, honoured, "preserve-env/E", "Keeps the job's SLURM_NNODES and SLURM_NTASKS"},
    {srun, honoured, "jobid=", "Must be the job that srun is in"},
    {submitters | scancel, honoured, "quiet/Q", "Prints less"},

    {submitters, ignored, "mail-type= mail-user=", "Rota sends no mail, but `rota submit --on-end` can run a command that does"},
    {submitters, ignored, "acctg-freq= context= extra= mcs-label= profile= wckey=", "Rota has no such accounting"},
    {submitters, ignored, "cluster-constraint= reservation= delay-boot= reboot stepmgr",
     "These concern parts of a site that an instance lacks"},
    {submitters, ignored, "contiguous consolidate-segments network= segment= spread-job spread-segments switches= "
                          "use-min-nodes time-min= oversubscribe/s",
     "These only tune where or how soon a job starts"},
    {submitters, ignored, "core-spec/S= thread-spec= cpu-freq= gpu-freq= gres-flags= hint= mem-bind= mem-update= "
                          "ntasks-per-core= power= resv-ports?",
     "These only tune the hardware, or how tasks are bound to it"},
    {submitters, ignored, "no-kill/k? oom-kill-step?", "A lost node or a lack of memory always ends the whole job"},
    {sbatch | salloc, ignored, "wait-all-nodes=", "A step waits for its nodes anyway"},
    {sbatch | srun, ignored, "propagate?", "The submitter's limits are always passed on"},
    {sbatch, ignored, "get-user-env? kill-on-invalid-dep=", "A job always has the login's variables, and ends if it can never start"},
    {salloc, ignored, "bell no-bell", "Rota rings no bell"},
    {srun, ignored, "accel-bind= cpu-bind= cpu_bind=", "A step's tasks share all their job's cores"},
    {srun, ignored, "compress? debugger-test disable-status/X msg-timeout= quit-on-interrupt slurmd-debug= threads/T= "
                    "treewidth= parsable bcast-exclude= send-libs?",
     "These only tune Slurm's own launcher"},
    {srun, ignored, "external-launcher?", "Launchers get no more than their step asks for, and need no more"},

    {submitters, refused, "container= container-id= runtime=", "Start the container in the command"},
    {submitters, refused, "bb= bbf=", "Rota has no burst buffers: `rota submit --stage-in` brings files"},
    {submitters, refused, "deadline=", "A job would run after its deadline: give --time instead"},
    {submitters, refused, "resources=", "Rota has no such hierarchy: give --licenses or --gres"},
    {sbatch, refused, "batch= external", "The script always runs on the job's first node"},
    {sbatch, refused, "export-file=", "Give --export, or read the file in the script"},
    {sbatch, refused, "uid= gid=", "Jobs run as the user of their worker"},
    {salloc, refused, "no-shell", "An allocation lasts only as long as its command"},
    {salloc | srun, refused, "x11?", "Rota forwards no display"},
    {srun, refused, "interactive", "Give --pty for a terminal, or run salloc for a shell from which to run srun"},
    {srun, refused, "prolog= epilog= task-prolog= task-epilog=", "Put those commands in the script or in the step's command"},
    {srun, refused, "bcast?", "Copy the program with sbcast first"},
    {srun, refused, "het-group= pack-group=", "All the nodes of a job are alike"},
    {srun, refused, "signal= ignore-signals=", "Give --signal to sbatch or salloc"},
    {srun, refused, "async no-allocate/Z test-only wait-for-children", "A step always runs in a job, until its tasks end"},

    // These choose jobs.
    {squeue | sacct, honoured, "jobs/j=", "Only these jobs"},
    {squeue, honoured, "states/t>state= name/n= user/u= users>user= me", "Only jobs in these states, of these names, or of these users"},
    {squeue, honoured, "nodelist/w= node>nodelist= nodes>nodelist=", "Only jobs on these nodes"},
    {squeue, honoured, "accounts/A>account= partitions/p>partition= qos/q=", "Only jobs that were submitted with these, or with none"},
    {sacct, honoured, "state/s= name= user/u= uid>user= nodelist/N=", "Only jobs in these states, of these names or users, or on these nodes"},
    {sacct, honoured, "accounts/A>account= partition/r= qos/q=", "Only jobs that were submitted with these, or with none"},
    {sacct, honoured, "starttime/S= endtime/E=", "Only jobs of that time"},
    {sacct, honoured, "nnodes/i= ncpus/I=", "Only jobs with so many nodes or CPUs, as MIN[-MAX]"},
    {scancel, honoured, "state/t= name/n= jobname>name= user/u= me nodelist/w=", "Only jobs in these states, of these names or users, or on these nodes"},
    {scancel, honoured, "account/A= partition/p= qos/q=", "Only jobs that were submitted with these"},
    {scancel, honoured, "signal/s=", "Sends the steps a signal, in place of cancelling the job"},
    {scancel, honoured, "batch/b full/f", "Sends the signal to the script alone, or to every process"},
    {sinfo, honoured, "nodes/n= states/t= responding/r dead/d", "Only these nodes, or those in these states"},
    {sinfo, honoured, "list-reasons/R", "Lists the drained and lost nodes, with their reasons"},

    // These say what is printed.
    {squeue | sinfo, honoured, "format/o= Format/O= long/l noheader/h", "The fields to print"},
    {squeue | sinfo, honoured, "helpformat helpFormat", "Lists the fields"},
    {squeue, honoured, "sort/S= priority/P", "The order of the lines"},
    {squeue, honoured, "array/r", "Gives each task of an array a line"},
    {squeue, honoured, "start", "Lists the waiting jobs, with their expected starts"},
    {squeue, honoured, "only-job-state", "Prints only ids and states, unless a format is given"},
    {squeue | sacct, honoured, "helpstate", "Lists the states"},
    {sacct, honoured, "format/o= fields>format= brief/b long/l noheader/n", "The fields to print"},
    {sacct, honoured, "helpformat/e help-fields>helpformat", "Lists the fields"},
    {sacct, honoured, "parsable/p parsable2/P delimiter=", "Separates the fields by |, or by the delimiter"},
    {sacct, honoured, "array", "Gives each task of an array a line"},
    {sacct, honoured, "units= noconvert", "The unit of sizes"},
    {sacct, honoured, "batch-script/B", "Prints the jobs' scripts"},
    {sinfo, honoured, "Node/N summarize/s exact/e", "Gives each node a line, or all one, or each size one"},
    {scontrol, honoured, "oneliner/o", "Prints each record on one line"},

    {listers, ignored, "federation local", "An instance is one cluster"},
    {listers | submitters | scancel | scontrol, ignored, "clusters/M= cluster>clusters=", "An instance is one cluster"},
    {squeue | sinfo | scontrol, ignored, "all/a hide", "Nothing is hidden"},
    {squeue | sinfo, ignored, "noconvert", "No size is rounded"},
    {squeue | sacct, ignored, "expand-patterns", "Paths are always shown with their patterns filled in"},
    {squeue, ignored, "sib sibling", "An instance is one cluster"},
    {sacct, ignored, "allclusters/L whole-hetjob?", "An instance is one cluster, with jobs of one part"},
    {sacct, ignored, "allocations/X allusers/a use-local-uid", "Each job always has one line, whoever submitted it"},
    {sacct, ignored, "completion/c duplicates/D", "The journal is the one record, and has each id once"},
    {scancel, ignored, "ctld hurry/H cron/c admin-comment= sibling=", "These only tune how Slurm's daemons cancel"},
    {sinfo, ignored, "partition/p= future/F sort/S=", "Every partition has all the workers, which are listed by name"},
    {scontrol, ignored, "details/d quiet/Q", "There is no more to show, and no less"},

    {listers | scontrol, refused, "json? yaml?", "Rota's own commands print JSON: see `rota jobs --json` and `rota workers --json`"},
    {squeue | sinfo, refused, "iterate/i=", "Run the command under `watch`"},
    {squeue, refused, "steps/s?", "Rota keeps no record of steps"},
    {squeue, refused, "licenses/L= reservation/R= notme running-over= running-under=", "Rota has no such filter"},
    {sacct, refused, "associations/x= constraints/C= flags/F= gid/g= group= reason/R= timelimit-min/k= timelimit-max/K= wckeys/W=",
     "Rota has no such filter"},
    {sacct, refused, "env-vars file/f= helpreason truncate/T", "Rota has no such output"},
    {scancel, refused, "reservation/R= wckey= interactive/i", "Without it, more jobs would be cancelled than were meant"},
    {sinfo, refused, "reservation/T helpstate", "Rota has no such output"},

    // These belong to the lesser commands.
    {sbcast, honoured, "force/f", "Replaces a file that is there"},
    {sbcast, ignored, "compress/C? fanout/F= treewidth= size/s= timeout/t= preserve/p", "Each copy has the file's mode, and is sent in one way"},
    {sbcast, refused, "jobid/j= nodelist/w= no-allocation/Z send-libs? exclude=", "It copies one file to all the nodes of its own job"},
    {sacctmgr | sshare, honoured, "noheader/n parsable/p parsable2/P", "How the table is printed"},
    {sshare, honoured, "format/o=", "The fields to print"},
    {sacctmgr, ignored, "associations/s immediate/i quiet/Q readonly/r", "Rota keeps no accounts, so the table is always empty"},
    {sshare, ignored, "accounts/A= all/a clusters/M= long/l partition/m users/u= Users/U", "Rota keeps no accounts, so the table is always empty"},

    // Every command has these.
    {~(squeue | scancel | sinfo), honoured, "help/h", "Prints this help"},
    {squeue | scancel | sinfo, honoured, "help", "Prints this help"},
    {sacct, honoured, "usage/U>help", "Prints this help"},
    {~sacct, honoured, "usage>help", "Prints this help"},
    {~0U, honoured, "version/V", "Prints the version"},
    {~0U, ignored, "verbose/v autocomplete=", "These only serve to debug Slurm, and to complete its options"},
};
// clang-format on

/// `sbatch` and `salloc` read each of these with their own prefix. Slurm's other variables are for
/// options that Rota ignores.
constexpr std::string_view variables_of_both =
    "ACCOUNT=account BURST_BUFFER=bb CONSTRAINT=constraint CONTAINER=container "
    "CONTAINER_ID=container-id CPUS_PER_GPU=cpus-per-gpu EXCLUSIVE=exclusive GPU_BIND=gpu-bind "
    "GPUS=gpus GPUS_PER_NODE=gpus-per-node GPUS_PER_SOCKET=gpus-per-socket "
    "GPUS_PER_TASK=gpus-per-task GRES=gres MEM_PER_CPU=mem-per-cpu MEM_PER_GPU=mem-per-gpu "
    "MEM_PER_NODE=mem OVERCOMMIT=overcommit PARTITION=partition QOS=qos RUNTIME=runtime "
    "SIGNAL=signal THREADS_PER_CORE=threads-per-core TIMELIMIT=time TRES_BIND=tres-bind "
    "TRES_PER_TASK=tres-per-task";

struct VariableRow {
  SlurmCommand command;
  std::string_view prefix;
  std::string_view variables;  ///< `read_slurm_variables` says how these are written.
};

constexpr VariableRow variable_rows[] = {
    {SlurmCommand::sbatch, "SBATCH_", variables_of_both},
    {SlurmCommand::sbatch, "SBATCH_",
     "ARRAY_INX=array BATCH=batch DISTRIBUTION=distribution ERROR=error EXPORT=export "
     "IGNORE_PBS=ignore-pbs INPUT=input JOB_NAME=job-name NO_REQUEUE=no-requeue "
     "OPEN_MODE=open-mode OUTPUT=output REQUEUE=requeue WAIT=wait"},
    {SlurmCommand::salloc, "SALLOC_", variables_of_both},
    {SlurmCommand::salloc, "SALLOC_", "IMMEDIATE=immediate KILL_CMD=kill-command"},
    // By these, a step inherits options from its job.
    {SlurmCommand::srun, "SLURM_",
     "BCAST=bcast CPUS_PER_GPU=cpus-per-gpu CPUS_PER_TASK=cpus-per-task DISTRIBUTION=distribution "
     "EPILOG=epilog EXACT=exact EXCLUSIVE=exclusive EXPORT_ENV=export GPU_BIND=gpu-bind GPUS=gpus "
     "GPUS_PER_NODE=gpus-per-node GPUS_PER_TASK=gpus-per-task GRES=gres JOB_NAME=job-name "
     "KILL_BAD_EXIT=kill-on-bad-exit LABELIO=label MPI_TYPE=mpi NPROCS=ntasks NTASKS=ntasks "
     "NTASKS_PER_GPU=ntasks-per-gpu NTASKS_PER_NODE=ntasks-per-node OPEN_MODE=open-mode "
     "OVERCOMMIT=overcommit OVERLAP=overlap PROLOG=prolog REMOTE_CWD=chdir SIGNAL=signal "
     "SRUN_MULTI=multi-prog STDERRMODE=error STDINMODE=input STDOUTMODE=output "
     "TASK_EPILOG=task-epilog TASK_PROLOG=task-prolog TIMELIMIT=time TRES_BIND=tres-bind "
     "TRES_PER_TASK=tres-per-task WAIT=wait WORKING_DIR=chdir"},
    {SlurmCommand::srun, "SRUN_",
     "CONTAINER=container CPUS_PER_TASK=cpus-per-task ERROR=error EXPORT_ENV=export INPUT=input "
     "OUTPUT=output"},
    {SlurmCommand::squeue, "SQUEUE_",
     "ACCOUNT=accounts ARRAY=array FORMAT=format FORMAT2=Format LICENSES=licenses NAMES=name "
     "PARTITION=partitions QOS=qos SORT=sort STATES=states USERS=user"},
    {SlurmCommand::scancel, "SCANCEL_",
     "ACCOUNT=account BATCH=batch FULL=full INTERACTIVE=interactive NAME=name PARTITION=partition "
     "QOS=qos STATE=state USER=user WCKEY=wckey"},
    {SlurmCommand::sinfo, "SINFO_", "FORMAT=format"},
};

}  // namespace

SlurmFlags flags_of(SlurmCommand command) {
  SlurmFlags flags;
  for (const auto& row : option_rows) {
    if ((row.commands & set_of(command)) != 0) add_flags(flags, row.use, row.options, row.note);
  }
  return flags;
}

Options options_from_variables(SlurmCommand command) {
  const auto flags = flags_of(command);
  Options options;
  for (const auto& row : variable_rows) {
    if (row.command == command)
      options = with_defaults(options, read_slurm_variables(flags, row.prefix, row.variables));
  }
  return options;
}

}  // namespace rota::config
