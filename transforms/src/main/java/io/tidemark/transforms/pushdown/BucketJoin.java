package io.tidemark.transforms.pushdown;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.model.Join;
import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.store.Scratch;
import io.tidemark.transforms.store.Store;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * A join that is spread over workers: each file is split into buckets by key, and DuckDB joins each
 * bucket.
 *
 * @param tables the rows of each input
 * @param whole whether each input goes whole to every bucket
 * @param keyTypes what the keys are compared as. It is empty if the keys are not hashed. Each file
 *     of the only input that is not whole is then a bucket
 */
public record BucketJoin(
    Join join,
    List<MemoryTable.Files> tables,
    List<Boolean> whole,
    List<String> keyTypes,
    int buckets)
    implements Serializable {
  private static final long BUCKET_BYTES = 64L << 20;
  private static final int MIN_BUCKETS = 4;
  private static final int MAX_BUCKETS = 512;

  /** A file with some rows of an input. */
  public record Piece(int input, int file, int bucket, String location) implements Serializable {}

  /** Plans a join, and fails at once if its columns do not fit. */
  public static BucketJoin of(
      Join join, List<MemoryTable.Files> tables, PushdownEngine.Context context) {
    List<Join.Input> inputs = join.inputs();
    // Unless another input is required, a broadcast row would be kept by each bucket in which it
    // finds no match.
    boolean driven = inputs.stream().anyMatch(input -> input.required() && !input.broadcast());
    List<Boolean> whole = inputs.stream().map(input -> driven && input.broadcast()).toList();
    boolean oneIsSplit = whole.stream().filter(is -> !is).count() == 1;
    boolean hashes = !oneIsSplit && join.on() == null;
    BucketJoin empty =
        new BucketJoin(join, tables, Collections.nCopies(inputs.size(), false), List.of(), 1);
    List<String> keyTypes = new ArrayList<>();
    try (DuckDbEngine engine = empty.joined(List.of(), context)) {
      for (int k = 0; hashes && k < inputs.get(0).key().size(); k++) {
        keyTypes.add(commonKeyType(engine, inputs, k));
      }
    }
    long bytes =
        tables.stream()
            .flatMap(table -> table.locations().stream())
            .mapToLong(location -> requireNonNullElse(context.stores().at(location).size(""), 0L))
            .sum();
    int bySize = (int) Math.max(MIN_BUCKETS, Math.min(MAX_BUCKETS, bytes / BUCKET_BYTES));
    int byFiles = oneIsSplit ? Math.max(1, tables.get(whole.indexOf(false)).locations().size()) : 1;
    return new BucketJoin(join, tables, whole, keyTypes, hashes ? bySize : byFiles);
  }

  private static String commonKeyType(DuckDbEngine engine, List<Join.Input> inputs, int position) {
    StringJoiner query = new StringJoiner(", ", "SELECT typeof(coalesce(", "))");
    for (int i = 0; i < inputs.size(); i++) {
      String column = DuckSql.quote(inputs.get(i).key().get(position));
      query.add("(SELECT %s FROM input%s)".formatted(column, i));
    }
    return requireNonNull(engine.duck().query(query.toString()).get(0).get(0));
  }

  /** Says how the join is spread over buckets, and why. */
  public String describe() {
    return !keyTypes.isEmpty()
        ? "in " + buckets + " buckets by key"
        : whole.contains(true)
            ? "file by file, beside what is broadcast"
            : "in one bucket, since it has no key and nothing can be broadcast";
  }

  /** Returns the files that are to be split. */
  public List<Piece> files() {
    List<Piece> files = new ArrayList<>();
    for (int input = 0; input < tables.size(); input++) {
      List<String> locations = whole.get(input) ? List.of() : tables.get(input).locations();
      for (int file = 0; file < locations.size(); file++) {
        files.add(new Piece(input, file, file % buckets, locations.get(file)));
      }
    }
    return files;
  }

  /** Returns this join without the list of {@link #files}, so that no piece has to carry it. */
  public BucketJoin withoutSplitFiles() {
    List<MemoryTable.Files> kept =
        IntStream.range(0, tables.size()).mapToObj(i -> rowsOf(i, List.of())).toList();
    return new BucketJoin(join, kept, whole, keyTypes, buckets);
  }

  /** Returns all rows of an input that goes whole to every bucket, or else those of its pieces. */
  private MemoryTable.Files rowsOf(int input, List<Piece> pieces) {
    List<String> own =
        pieces.stream().filter(piece -> piece.input() == input).map(Piece::location).toList();
    MemoryTable.Files table = tables.get(input);
    return whole.get(input) ? table : new MemoryTable.Files(own, table.columns());
  }

  public List<Piece> split(Piece file, PushdownEngine.Context context) {
    if (keyTypes.isEmpty()) {
      return List.of(file);
    }
    List<String> key = join.inputs().get(file.input()).key();
    String hash =
        IntStream.range(0, key.size())
            .mapToObj(k -> "CAST(%s AS %s)".formatted(DuckSql.quote(key.get(k)), keyTypes.get(k)))
            .collect(joining(", ", "hash(", ")"));
    String folder = "buckets-" + UUID.randomUUID();
    try (DuckDbEngine engine = new DuckDbEngine()) {
      engine.open(context);
      engine.push("input", rowsOf(file.input(), List.of(file)), /* cached= */ false);
      String target = DuckSql.literal(Scratch.store().locate(folder));
      String copy =
          "COPY (SELECT *, %s %% %s AS _tidemark_bucket FROM input) TO %s (%s, PARTITION_BY (_tidemark_bucket))"
              .formatted(hash, buckets, target, DuckDbEngine.EXACT_PARQUET);
      engine.duck().execute(copy);
      List<Piece> pieces = new ArrayList<>();
      for (Store.Item bucket : Scratch.store().list(folder)) {
        String path = folder + "/" + bucket.name();
        int number = Integer.parseInt(bucket.name().replaceFirst(".*=", ""));
        for (Store.Item part : Scratch.store().list(path)) {
          String location = context.newFile();
          context.stores().at(location).copyIn(Scratch.store(), path + "/" + part.name(), "");
          pieces.add(new Piece(file.input(), file.file(), number, location));
        }
      }
      return pieces;
    } finally {
      Scratch.store().delete(folder);
    }
  }

  /** Joins the pieces of one bucket. */
  public MemoryTable.Files join(List<Piece> pieces, PushdownEngine.Context context) {
    try (DuckDbEngine engine = joined(pieces, context)) {
      return engine.pull("joined");
    }
  }

  private DuckDbEngine joined(List<Piece> pieces, PushdownEngine.Context context) {
    DuckDbEngine engine = new DuckDbEngine();
    engine.open(context);
    try {
      List<Join.Input> renamed = new ArrayList<>();
      for (Join.Input input : join.inputs()) {
        int index = renamed.size();
        engine.push("input" + index, rowsOf(index, pieces), /* cached= */ false);
        renamed.add(
            new Join.Input(
                "input" + index, input.alias(), input.key(), input.required(), input.broadcast()));
      }
      engine.join("joined", new Join(renamed, join.nullSafe(), join.on(), join.select()));
      return engine;
    } catch (RuntimeException e) {
      engine.close();
      throw e;
    }
  }
}
