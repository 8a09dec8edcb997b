package io.tidemark.transforms.beam;

import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.run.commit.Committer;
import io.tidemark.transforms.run.commit.MergeSteps;
import io.tidemark.transforms.run.commit.TargetWork;
import io.tidemark.transforms.run.plan.Planning;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.SerializableCoder;
import org.apache.beam.sdk.io.jdbc.JdbcIO;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.SerializableFunction;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PBegin;
import org.apache.beam.sdk.values.PCollection;
import org.jspecify.annotations.Nullable;

/**
 * The graph that copies the tables of some runs. Ranges and outcomes flow through Beam; rows do
 * not.
 *
 * <ol>
 *   <li>The bounds queries split each table into ranges, which are dealt into lanes.
 *   <li>{@code JdbcIO.readAll} reads each lane on one connection, a staged file per range.
 *   <li>Each target's files are compared with what it holds, and rewritten where they must be.
 *   <li>The targets commit.
 * </ol>
 *
 * <p>Runs and tables are data, so the graph is the same for one or a thousand.
 *
 * @param failures null if a run's failure is thrown
 */
public record ExtractGraph(List<Run> runs, @Nullable FailureHandler failures)
    implements Serializable {
  /** Takes the failure of one run, so that the other runs go on. */
  public interface FailureHandler extends Serializable {
    void note(Run run, RuntimeException cause);
  }

  /** The option under which Dataflow tells its workers the job's id. */
  public interface JobIdOptions extends PipelineOptions {
    @Nullable String getJobId();

    void setJobId(String value);
  }

  /** Applies the graph of a single run, whose failure fails the job. */
  public static PCollection<TableReport> of(Run run, PBegin begin) {
    return new ExtractGraph(List.of(run), null)
        .apply(begin.apply(Impulse.create()), none -> List.of(0));
  }

  /** A value, and the position of the run that it belongs to. */
  record RunItem(int run, Serializable value) implements Serializable {}

  /** Starts the runs that a function picks when the trigger's element arrives. */
  public <T> PCollection<TableReport> apply(
      PCollection<T> trigger, SerializableFunction<T, List<Integer>> picking) {
    Coder<KV<Integer, RunItem>> keyed = BeamSteps.keyed(RunItem.class);
    PCollection<KV<Integer, RunItem>> split =
        BeamSteps.flatMap(
            trigger,
            "Split ranges",
            keyed,
            (element, options) -> split(picking.apply(element), options));
    // A lane's ranges stay together from here on, which is what caps the connections.
    PCollection<RunItem> lanes =
        BeamSteps.perKey(
            split,
            "Group by lane",
            "Start lanes",
            SerializableCoder.of(RunItem.class),
            (lane, ranges) ->
                ranges.stream().sorted(Comparator.comparingInt(RunItem::run)).toList());
    // The local runner keeps no metrics. Its progress is shown by the launcher.
    boolean measured = trigger.getPipeline().getOptions().getRunner() != LocalRunner.class;
    PCollection<KV<Integer, RunItem>> outcomes =
        lanes.apply(
            "Read ranges",
            JdbcIO.<RunItem, KV<Integer, RunItem>>readAll()
                .withDataSourceProviderFn(
                    none ->
                        RangeDataSource.of(runs, measured ? new ReaderMetrics() : RunListener.NONE))
                .withQuery("the range's own query")
                .withParameterSetter((range, statement) -> statement.setObject(1, range))
                .withRowMapper(row -> byTarget((RunItem) row.getObject(1)))
                .withDisableAutoCommit(false)
                .withOutputParallelization(false)
                .withCoder(keyed));
    PCollection<KV<Integer, RunItem>> merged =
        BeamSteps.perKey(outcomes, "Gather by target", "Merge", keyed, this::merge);
    PCollection<KV<Integer, RunItem>> rewritten =
        BeamSteps.perKey(
            merged,
            "Spread rewrites",
            "Rewrite files",
            keyed,
            (lane, work) -> work.stream().map(this::rewrite).toList());
    // Whether any target may commit can depend on all the others.
    return BeamSteps.perKey(
        rewritten,
        "Gather all",
        "Commit",
        SerializableCoder.of(TableReport.class),
        (only, work) -> commit(work));
  }

  private List<KV<Integer, RunItem>> split(List<Integer> picked, PipelineOptions options) {
    List<KV<Integer, RunItem>> all = new ArrayList<>();
    long[] loads =
        new long[runs.stream().mapToInt(run -> run.settings().load().readers()).max().orElse(1)];
    for (int index : picked) {
      guarded(
          index,
          run -> {
            String jobId =
                run.settings().launch().isTemplate()
                    ? options.as(JobIdOptions.class).getJobId()
                    : null;
            // A run's lanes, heaviest first, join the lightest of those that all runs share.
            Iterator<Integer> shared =
                IntStream.range(0, loads.length)
                    .boxed()
                    .sorted(Comparator.comparingLong(lane -> loads[lane]))
                    .toList()
                    .iterator();
            for (List<Range> ranges : new Planning(run).lanes(jobId)) {
              int lane = shared.next();
              for (Range range : ranges) {
                loads[lane] += Math.max(1, range.bytes());
                all.add(KV.of(lane, new RunItem(index, range)));
              }
            }
          });
    }
    return all;
  }

  private KV<Integer, RunItem> byTarget(RunItem outcome) {
    return KV.of(
        new MergeSteps(runs.get(outcome.run())).laneOf(((Outcome) outcome.value()).table()),
        outcome);
  }

  private List<KV<Integer, RunItem>> merge(int lane, List<RunItem> outcomes) {
    List<KV<Integer, RunItem>> all = new ArrayList<>();
    byRun(outcomes, Outcome.class)
        .forEach(
            (index, its) -> {
              Run run = runs.get(index);
              for (TargetWork work : new MergeSteps(run).merge(lane, its)) {
                all.add(
                    KV.of(
                        (lane + all.size()) % run.settings().load().readers(),
                        new RunItem(index, work)));
              }
            });
    return all;
  }

  private KV<Integer, RunItem> rewrite(RunItem work) {
    return KV.of(
        0,
        new RunItem(
            work.run(), new MergeSteps(runs.get(work.run())).rewrite((TargetWork) work.value())));
  }

  private List<TableReport> commit(List<RunItem> work) {
    List<TableReport> reports = new ArrayList<>();
    byRun(work, TargetWork.class)
        .forEach(
            (index, its) ->
                guarded(index, run -> reports.addAll(new Committer(run).commit(its).tables())));
    return reports;
  }

  private static <T> Map<Integer, List<T>> byRun(List<RunItem> values, Class<T> type) {
    return values.stream()
        .collect(
            Collectors.groupingBy(
                RunItem::run,
                TreeMap::new,
                Collectors.mapping(each -> type.cast(each.value()), Collectors.toList())));
  }

  private void guarded(int index, Consumer<Run> work) {
    try {
      work.accept(runs.get(index));
    } catch (TidemarkException | BadOptionException e) {
      if (failures == null) {
        throw e;
      }
      failures.note(runs.get(index), e);
    }
  }
}
