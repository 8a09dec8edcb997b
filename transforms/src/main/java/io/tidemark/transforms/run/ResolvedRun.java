package io.tidemark.transforms.run;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.target.Output;

/** A run whose tables are found and whose snapshot is held, until it is closed. */
public final class ResolvedRun implements AutoCloseable {
  private final Run run;
  private final SourceSession session;
  private final RunPlan plan;

  private ResolvedRun(Run run, SourceSession session, RunPlan plan) {
    this.run = run;
    this.session = session;
    this.plan = plan;
  }

  /**
   * Finds the tables, reads their state and then takes the snapshot.
   *
   * @param onConnected called once the source has answered
   */
  public static ResolvedRun resolve(
      Run run, Purpose purpose, RunListener listener, Runnable onConnected) {
    Output output = run.output();
    if (purpose == Purpose.EXTRACT) {
      output.store().requireWritable("");
    }
    SourceSession session = run.source().connect(run.id(), run.live()::loseSnapshot);
    onConnected.run();
    run.live().listener = listener;
    run.live().release = session::close;
    try {
      return new ResolvedRun(run, session, new Resolver(run, session, output, purpose).resolve());
    } catch (RuntimeException e) {
      Failure lost = run.live().snapshotLost();
      session.close();
      LiveRun.remove(run.id());
      throw (lost != null && e instanceof TidemarkException) ? new TidemarkException(lost) : e;
    }
  }

  /** Returns the same hold on the source, for other work. */
  ResolvedRun redirected(Run otherRun, RunPlan otherPlan) {
    return new ResolvedRun(otherRun, session, otherPlan);
  }

  public Run run() {
    return run;
  }

  /** Returns the plan, which has no ranges yet. */
  public RunPlan plan() {
    return plan;
  }

  @Override
  public void close() {
    session.close();
    LiveRun.remove(run.id());
  }
}
