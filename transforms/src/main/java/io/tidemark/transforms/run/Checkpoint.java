package io.tidemark.transforms.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.options.LoadSettings;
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
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets a full load outlive its attempt. A table's ranges, and the receipt of each finished one, lie
 * beside its staged files. A later attempt keeps those files and reads only what changed in them.
 */
public final class Checkpoint {
  private static final Logger LOG = LoggerFactory.getLogger(Checkpoint.class);

  /**
   * The ranges of a load, and what their files are valid for.
   *
   * @param since the state as of the oldest snapshot that any of the files was read from
   * @param extractedAt the extraction time that its rows carry, or 0 if that is not known
   * @param storage the identity of each part's storage, on which page ranges depend
   */
  record Saved(
      ChangeState since,
      long extractedAt,
      TableSchema schema,
      String options,
      List<@Nullable String> storage,
      List<Range> ranges) {}

  /** A resumed load. Its rows all carry the first attempt's time, which identifies a full copy. */
  public record Resumed(List<Range> ranges, long extractedAt) {}

  /** A range that was read whole. Two tries at planning may have split the table differently. */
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

  /** Kept rows are updated by key, so the key must be enforced and no transform may drop rows. */
  private boolean isPossible() {
    return table.selection().resumable()
        && run.settings().connection().kind() == SourceKind.POSTGRESQL
        && run.settings().extensions().transform() == null
        && table.spec().keyEnforced()
        && !table.spec().storedKey().isEmpty();
  }

  /** Stores the ranges of a new load. One range is not worth keeping. */
  public void save(List<Range> ranges) {
    if (isPossible() && ranges.size() > 1) {
      save(table.selection().next(), table.extractedAt(), ranges);
    }
  }

  private void save(ChangeState since, long extractedAt, List<Range> ranges) {
    TableSchema schema = targetPlan.drift().schema();
    Saved saved = new Saved(since, extractedAt, schema, options(), storage(), ranges);
    store.createIfAbsent(staging + "/" + name + ".json", Json.write(saved));
  }

  /** Stores the receipt of a range that was read whole. */
  public void save(Range range, Receipt receipt) {
    if (range.kept() == null && store.exists(staging + "/" + name + ".json")) {
      saveReceipt(run.id(), range, receipt);
    }
  }

  private void saveReceipt(String readBy, Range range, Receipt receipt) {
    // The write is not synced: a receipt that a crash truncates costs only its range.
    Done done = new Done(readBy, range.part(), range.bounds(), receipt);
    store.overwrite(receiptPath(staging, range), Json.write(done));
  }

  /** Returns null unless the folder has a readable receipt of exactly this range. */
  private @Nullable Done readReceipt(String folder, Range range) {
    try {
      Done done = Json.read(store, receiptPath(folder, range), Done.class);
      return (done != null && done.isOf(range)) ? done : null;
    } catch (TidemarkException truncated) {
      LOG.warn("Ignoring the unreadable receipt {}", receiptPath(folder, range));
      return null;
    }
  }

  /** Returns what this run has read of a range already, on a worker that was lost or is slow. */
  public @Nullable Receipt ownReceipt(Range range) {
    Done done = isPossible() ? readReceipt(staging, range) : null;
    return (done != null && done.runId().equals(run.id())) ? done.receipt() : null;
  }

  /**
   * Returns the ranges of the earlier attempt that finished the most. Returns null if:
   *
   * <ul>
   *   <li>the table or its destination cannot resume a load;
   *   <li>no attempt with the same schema, options and storage finished a range;
   *   <li>the files of that attempt are deleted or damaged while they are being taken over.
   * </ul>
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
              .flatMap(folder -> find(folder).stream())
              .max(Comparator.comparingInt(found -> found.receipts().size()))
              .orElse(null);
      if (best == null) {
        return null;
      }
      if (adopts) {
        adopt(best);
      }
      List<Range> ranges = new ArrayList<>();
      for (Range range : best.saved().ranges()) {
        String catchUp = reader.condition(table, range.part(), best.catchUp());
        ranges.add(range.resumed(index, best.receipts().get(range.index()), catchUp));
      }
      return new Resumed(ranges, best.saved().extractedAt());
    } catch (TidemarkException e) {
      LOG.warn("Could not resume the load of {}: {}", table.label(), e.getMessage());
      // Starting over is always right, once no receipt of the old attempt is left in this staging.
      store.list(staging).stream()
          .filter(item -> item.name().startsWith(name))
          .forEach(item -> store.delete(staging + "/" + item.name()));
      return null;
    }
  }

  private Optional<Found> find(String folder) {
    Saved saved = Json.read(store, folder + "/" + name + ".json", Saved.class);
    // The schema is compared first: a file in an earlier format differs there, and its other
    // fields cannot be trusted.
    if (saved == null || !saved.schema().equals(targetPlan.drift().schema())) {
      return Optional.empty();
    }
    Filter catchUp = ChangeTracker.catchUp(saved.since(), table.selection().next());
    if (catchUp == null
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
      Receipt receipt = done == null ? null : done.receipt();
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
        saveReceipt("earlier", range, receipt);
      }
    }
  }

  private String receiptPath(String folder, Range range) {
    return folder + "/" + name + "-" + range.index() + ".json";
  }

  private String options() {
    LoadSettings load = run.settings().load();
    return "%s %s %s"
        .formatted(
            run.settings().tables().onInvalidValue(), load.maxRowsPerRange(), load.consistency());
  }

  private List<@Nullable String> storage() {
    return table.spec().table().parts().stream().map(SourceTable.Part::storage).toList();
  }
}
