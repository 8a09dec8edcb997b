package io.tidemark.transforms.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.options.SourceKind;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.ChangeState;
import io.tidemark.transforms.incremental.ChangeTracker;
import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.Destination;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Lets a full load outlive its attempt. A table's ranges, and the receipt of each finished one, lie
 * beside its staged files. A later attempt keeps those files and reads only what changed in them.
 */
public final class Checkpoint {
  /**
   * The ranges of a load, and what their files are valid for.
   *
   * @param since the state as of the oldest snapshot that any of the files was read from
   * @param extractedAt the extraction time that its rows carry, or 0 if that is not known
   * @param storage what page ranges are valid for
   */
  record Saved(
      ChangeState since,
      long extractedAt,
      TableSchema schema,
      String options,
      List<@Nullable String> storage,
      List<Range> ranges) {}

  /**
   * A load that goes on. Its rows all carry the extraction time of its first attempt, by which a
   * full copy is told from the others.
   */
  public record Resumed(List<Range> ranges, long extractedAt) {}

  /** A range that was read whole. Two tries at planning may have cut the table differently. */
  private record Done(String runId, int part, @Nullable String bounds, Receipt receipt) {
    boolean isOf(Range range) {
      return part == range.part() && Objects.equals(bounds, range.bounds());
    }
  }

  private record Found(
      String folder, Saved saved, Filter catchUp, Map<Integer, Receipt> receipts) {}

  private final Run run;
  private final Store store;
  private final Target target;
  private final TargetPlan targetPlan;
  private final int index;
  private final TablePlan table;
  private final String staging;
  private final String name;

  public Checkpoint(Run run, RunPlan plan, int index) {
    this.run = run;
    this.index = index;
    this.table = plan.tables().get(index);
    this.targetPlan = plan.targetOf(table);
    this.store = run.output().store();
    this.target = run.output().target(targetPlan.name());
    this.staging = target.staging().folder(targetPlan.expected(), run.id());
    this.name = "load-" + UUID.nameUUIDFromBytes(table.label().getBytes(UTF_8));
  }

  /** Kept rows are brought up to date by their key, of which a transform may drop some. */
  private boolean isPossible() {
    return table.selection().resumable()
        && run.settings().connection().kind() == SourceKind.POSTGRESQL
        && run.settings().extensions().transform() == null
        && table.spec().keyEnforced()
        && !table.spec().storedKey().isEmpty();
  }

  /** Notes the ranges of a new load. One range is not worth keeping. */
  public void save(List<Range> ranges) {
    if (isPossible() && ranges.size() > 1) {
      save(table.selection().next(), table.extractedAt(), ranges);
    }
  }

  private void save(ChangeState since, long extractedAt, List<Range> ranges) {
    store.createIfAbsent(
        staging + "/" + name + ".json",
        Json.write(
            new Saved(
                since, extractedAt, targetPlan.drift().schema(), options(), storage(), ranges)));
  }

  /** Notes a range that was read whole. */
  public void save(Range range, Receipt receipt) {
    if (range.kept() == null && store.exists(staging + "/" + name + ".json")) {
      note(run.id(), range, receipt);
    }
  }

  private void note(String readBy, Range range, Receipt receipt) {
    // A receipt that a crash cuts short costs only its range, which is less than syncing every one.
    store.overwrite(
        receiptPath(staging, range),
        Json.write(new Done(readBy, range.part(), range.bounds(), receipt)));
  }

  private @Nullable Done readReceipt(String folder, Range range) {
    try {
      return Json.read(store, receiptPath(folder, range), Done.class);
    } catch (TidemarkException cutShort) {
      return null;
    }
  }

  /** Returns what this run has read of a range already, on a worker that was lost or is slow. */
  public @Nullable Receipt ownReceipt(Range range) {
    Done done = isPossible() ? readReceipt(staging, range) : null;
    return (done != null && done.isOf(range) && done.runId().equals(run.id()))
        ? done.receipt()
        : null;
  }

  /**
   * Returns the ranges of the earlier attempt that got furthest, or null if none is of use.
   *
   * @param adopts whether to copy its finished files to this run's staging
   */
  public @Nullable Resumed resume(RangeReader reader, boolean adopts) {
    if (!isPossible() || !table.spec().destination().has(Destination.Capability.RESUME)) {
      return null;
    }
    try {
      Found best =
          target.staging().plannedAgainst(targetPlan.expected()).stream()
              .filter(folder -> !folder.equals(staging))
              .map(this::find)
              .flatMap(Optional::stream)
              .max(Comparator.comparingInt(found -> found.receipts().size()))
              .orElse(null);
      if (best == null) {
        return null;
      }
      if (adopts) {
        adopt(best);
      }
      return new Resumed(
          best.saved().ranges().stream()
              .map(
                  range ->
                      range.resumed(
                          index,
                          best.receipts().get(range.index()),
                          reader.condition(table, range.part(), best.catchUp())))
              .toList(),
          best.saved().extractedAt());
    } catch (TidemarkException clearedOrDamaged) {
      // Starting over is always right, once nothing of the old attempt is noted as ours.
      store.list(staging).stream()
          .filter(item -> item.name().startsWith(name))
          .forEach(item -> store.delete(staging + "/" + item.name()));
      return null;
    }
  }

  private Optional<Found> find(String folder) {
    Saved saved = Json.read(store, folder + "/" + name + ".json", Saved.class);
    // The schema comes first, because an earlier format's differs, and so does the rest of its
    // note.
    Filter catchUp =
        (saved == null || !saved.schema().equals(targetPlan.drift().schema()))
            ? null
            : ChangeTracker.catchUp(saved.since(), table.selection().next());
    if (saved == null
        || catchUp == null
        || saved.extractedAt() == 0
        || !saved.options().equals(options())
        || (!saved.storage().equals(storage())
            && saved.ranges().stream().anyMatch(range -> range.kind() == Range.Kind.PAGES))) {
      return Optional.empty();
    }
    Map<String, Long> sizes = store.sizes(folder);
    Map<Integer, Receipt> receipts = new HashMap<>();
    for (Range range : saved.ranges()) {
      Done done = readReceipt(folder, range);
      Receipt receipt = (done != null && done.isOf(range)) ? done.receipt() : null;
      if (receipt != null
          && (receipt.file() == null
              || Long.valueOf(receipt.file().bytes()).equals(sizes.get(receipt.file().name())))) {
        receipts.put(range.index(), receipt);
      }
    }
    return receipts.isEmpty()
        ? Optional.empty()
        : Optional.of(new Found(folder, saved, catchUp, receipts));
  }

  /** Copies rather than moves, because the other run may still be alive. */
  private void adopt(Found found) {
    save(found.saved().since(), found.saved().extractedAt(), found.saved().ranges());
    for (Range range : found.saved().ranges()) {
      Receipt receipt = found.receipts().get(range.index());
      if (receipt != null) {
        DataFile file = receipt.file();
        // An earlier try of this step may have died while copying.
        if (file != null
            && !Long.valueOf(file.bytes()).equals(store.size(staging + "/" + file.name()))) {
          store.delete(staging + "/" + file.name());
          store.copyIn(store, found.folder() + "/" + file.name(), staging + "/" + file.name());
        }
        note("earlier", range, receipt);
      }
    }
  }

  private String receiptPath(String folder, Range range) {
    return folder + "/" + name + "-" + range.index() + ".json";
  }

  private String options() {
    return run.settings().tables().onInvalidValue()
        + " "
        + run.settings().load().maxRowsPerRange()
        + " "
        + run.settings().load().consistency();
  }

  private List<@Nullable String> storage() {
    return table.spec().table().parts().stream().map(SourceTable.Part::storage).toList();
  }
}
