#pragma once

#include "cli/program.hpp"
#include "learn/support.hpp"

namespace softmargin::testing {

/// Runs the program under Open MPI's launcher, on this machine alone and on however few cores.
class RanksTest : public ProgramTest {
 protected:
  /// A shell command, up to the launcher's own arguments. A job that hangs is killed.
  static std::string launcher() {
    return "timeout --foreground -k 5 100 " SOFTMARGIN_MPIEXEC
           " --allow-run-as-root --oversubscribe --bind-to none --quiet --mca pml ob1 --mca btl self,vader"
           " --mca btl_vader_single_copy_mechanism none --mca mpi_yield_when_idle 1"
           " --mca odls_base_sigkill_timeout 0";
  }

  static std::string on_ranks(int ranks, const std::string& arguments,
                              const std::string& program = "softmargin") {
    return launcher() + " -n " + std::to_string(ranks) + " " + program + " train --distributed " + arguments;
  }

  Dataset save(const std::string& name, const Dataset& data) const {
    write_dataset(data, path(name));
    return read_dataset(path(name));
  }

  /// Trains in one process, to `alone`, and on ranks, to `joint`. Expects the same problem and the same
  /// optimum.
  Json train_both(int ranks, const std::string& arguments, const std::string& program = "softmargin",
                  const std::string& device = "cpu") const {
    const Json alone = succeed("softmargin train --json --device cpu -o alone " + arguments).json();
    Json joint =
        succeed(on_ranks(ranks, "--json -o joint --device " + device + " " + arguments, program)).json();
    EXPECT_EQ(joint["status"].text(), "converged");
    const double objective = alone["dual_objective"].number();
    EXPECT_NEAR(joint["dual_objective"].number(), objective, 1e-5 * std::abs(objective));
    for (const char* key : {"rows", "features", "classes"}) {
      EXPECT_EQ(joint[key].dump(), alone[key].dump());
    }
    EXPECT_EQ(joint["ranks"].items().size(), ranks);
    EXPECT_EQ(model("joint").parts().provenance->data_fingerprint,
              model("alone").parts().provenance->data_fingerprint);
    return joint;
  }

  Model model(const std::string& name) const { return read_model(path(name)); }

  /// Judges the model `joint` on every row, in double, with the reference's kernel.
  void expect_certified(const Dataset& data) const {
    const Model joint = model("joint");
    const test::Verdict verdict = test::judge(joint, data);
    EXPECT_TRUE(verdict.is_feasible);
    EXPECT_LE(verdict.violation, 2e-3);
    EXPECT_NEAR(verdict.dual, joint.parts().provenance->summary.dual_objective, 1e-5 * verdict.dual);
  }

  /// The job must end with this status, and say this and nothing else.
  void expect_one_error(const std::string& command, int status, const std::string& message) const {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, status) << command;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(message));
    EXPECT_EQ(outcome.err.find("softmargin: "), outcome.err.rfind("softmargin: ")) << outcome.err;
  }
};

}  // namespace softmargin::testing
