#include "config/job/outer_jobs.hpp"

#include <algorithm>

#include "config/strings.hpp"
#include "core/worker/thread_variables.hpp"
#include "core/worker/variables.hpp"

namespace rota::config {
namespace {

/// Lists the variables that one scheduler or launcher sets for its jobs. Each member is a list of
/// names with spaces between them, in which a name that ends in `*` is a prefix.
struct JobVariables {
  std::string_view names;
  /// These match `names`, but stay because they are the user's or the site's settings.
  std::string_view settings{};
  /// Users and other programs set these too, so they are dropped only if one of `names` is set.
  std::string_view common_names{};
};

constexpr JobVariables known_job_variables[] = {
    // Rota sets these. Its other variables need no entry, because a worker overwrites them.
    {.names = "ROTA_COL_* ROTA_INDEX ROTA_ITEM ROTA_JOB_ID ROTA_JOB_DIR ROTA_JOB_GROUP "
              "ROTA_ATTEMPT ROTA_MPI_TOKEN ROTA_RESULT ROTA_SANDBOX "
              "ROTA_STEPS* ROTA_THREADS ROTA_THREAD_VARIABLES ROTA_GPU_* ROTA_TASK_*"},
    // These say which GPUs there are, and how they are numbered.
    {.names = "CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES "
              "GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK ZE_FLAT_DEVICE_HIERARCHY "
              "ZE_ENABLE_PCI_ID_DEVICE_ORDER"},
    // Slurm sets these. Since version 23.11 it also tells MPI launchers to start their ranks
    // through it.
    {.names = "SLURM_* SLURMD_*",
     .settings = "SLURM_CONF*",
     .common_names = "HYDRA_BOOTSTRAP HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP* "
                     "OMPI_MCA_plm_slurm_args PRTE_MCA_plm_slurm_args"},
    // PBS and Torque set these.
    {.names = "PBS_* MOAB_*",
     .settings = "PBS_CONF_FILE PBS_DEFAULT PBS_EXEC PBS_HOME PBS_SERVER",
     .common_names = "NCPUS"},
    // Grid Engine sets these.
    {.names = "SGE_O_* SGE_TASK_* SGE_JOB_* SGE_STD* SGE_HGR_* SGE_CKPT_* SGE_CWD_PATH SGE_ACCOUNT "
              "SGE_BINDING PE_HOSTFILE NSLOTS NHOSTS NQUEUES",
     .common_names = "JOB_ID JOB_NAME JOB_SCRIPT PE QUEUE REQNAME REQUEST RESTARTED"},
    // LSF sets these.
    {.names = "LSB_* LS_JOBPID LS_SUBCWD LS_EXECCWD LSF_JOB_* LSF_PM_* JSM_* CSM_ALLOCATION_ID",
     .settings = "LSB_DEFAULT* LSB_CONFDIR LSB_SHAREDIR"},
    // Flux, HyperQueue and HTCondor set these.
    {.names = "FLUX_JOB_* FLUX_TASK_* FLUX_PMI_* FLUX_KVS_NAMESPACE FLUX_ENCLOSING_ID",
     .common_names = "FLUX_URI"},
    {.names = "HQ_JOB_* HQ_TASK_* HQ_RESOURCE_* HQ_INSTANCE_ID HQ_ENTRY HQ_CPUS HQ_PIN "
              "HQ_SUBMIT_DIR HQ_NODE_FILE HQ_HOST_FILE HQ_NUM_NODES HQ_ERROR_FILENAME"},
    {.names =
         "_CONDOR_JOB_* _CONDOR_SLOT* _CONDOR_SCRATCH_DIR _CONDOR_MACHINE_AD _CONDOR_ANCESTOR_*",
     .common_names = "_CONDOR_* BATCH_SYSTEM"},
    // OAR, Cobalt, LoadLeveler, Fujitsu's PJM, AWS Batch and Kubernetes set these.
    {.names = "OAR_* COBALT_* LOADL_* PJM_* AWS_BATCH_* JOB_COMPLETION_INDEX"},
    // PMI, PMIx and the launchers of MPICH, Intel MPI, MVAPICH and Cray set these.
    {.names = "PMI_* PMIX_* MPI_LOCALRANKID MPI_LOCALNRANKS HYDI_* MV2_COMM_WORLD_* MPIRUN_RANK "
              "MPIRUN_NPROCS MPISPAWN_* PALS_* ALPS_APP_*",
     .common_names = "MPIR_CVAR_CH3_INTERFACE_HOSTNAME MPICH_INTERFACE_HOSTNAME "
                     "OMPI_MCA_btl_vader_backing_directory OMPI_MCA_schizo"},
    // Open MPI sets these.
    {.names = "OMPI_COMM_WORLD_* OMPI_WORLD_* OMPI_UNIVERSE_SIZE OMPI_APP_CTX_NUM_PROCS "
              "OMPI_NUM_APP_CTX OMPI_FIRST_RANKS OMPI_ARGV OMPI_COMMAND OMPI_FILE_LOCATION "
              "OMPI_MCA_ess OMPI_MCA_ess_base_* OMPI_MCA_orte_ess_* OMPI_MCA_orte_hnp_uri "
              "OMPI_MCA_orte_local_daemon_uri PRTE_LAUNCHED",
     .common_names = "OMPI_MCA_orte_* OMPI_MCA_pmix OMPI_MCA_initial_wdir OMPI_MCA_num_procs "
                     "OMPI_MCA_mpi_oversubscribe OMPI_MCA_shmem_RUNTIME_QUERY_hint"},
    // PyTorch's torchrun sets these.
    {.names = "TORCHELASTIC_*",
     .common_names = "RANK LOCAL_RANK GROUP_RANK ROLE_RANK ROLE_NAME WORLD_SIZE LOCAL_WORLD_SIZE "
                     "GROUP_WORLD_SIZE ROLE_WORLD_SIZE MASTER_ADDR MASTER_PORT"}};

bool is_named_in(const std::vector<std::string_view>& patterns, std::string_view variable) {
  const auto name = worker::variable_name(variable);
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

/// Says whether the variable is an `OMP_NUM_THREADS` that PBS has set to the CPUs of its whole job.
bool is_pbs_thread_count(std::string_view variable, const Words& environment) {
  return worker::variable_name(variable) == "OMP_NUM_THREADS" &&
         worker::find_variable(environment, "PBS_JOBID") &&
         worker::find_variable(environment, "NCPUS") ==
             worker::find_variable(environment, "OMP_NUM_THREADS");
}

}  // namespace

Words without_job_variables(const Words& environment) {
  auto variables = split_words(environment);
  for (const auto& known : known_job_variables) {
    const auto names = split(known.names, ' ');
    const auto settings = split(known.settings, ' ');
    const auto removed = std::erase_if(variables, [&](std::string_view variable) {
      return is_named_in(names, variable) && !is_named_in(settings, variable);
    });
    if (removed == 0) continue;
    const auto common_names = split(known.common_names, ' ');
    std::erase_if(variables, [&](auto variable) { return is_named_in(common_names, variable); });
  }
  Words kept;
  for (const auto variable : variables) {
    if (!worker::is_default_thread_variable(variable, environment) &&
        !is_pbs_thread_count(variable, environment)) {
      kept.append(variable).push_back('\0');
    }
  }
  return kept;
}

}  // namespace rota::config
