package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.model.Join;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.pushdown.BucketJoin;
import io.tidemark.transforms.pushdown.BucketJoin.Piece;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.pushdown.PushdownEngine;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The steps of a join on the Beam runner. They pass failures on as values. */
public record RunnerJoin(PushdownEngine.Context context, Step step) implements Serializable {
  /**
   * What passes between the steps. A part has pieces to split or to join, a bucket's result, or a
   * failure.
   *
   * @param attempt differs each time that the runner repeats the first step
   */
  public record Part(
      String attempt,
      int bucket,
      @Nullable BucketJoin plan,
      List<Piece> pieces,
      MemoryTable.@Nullable Files result,
      @Nullable Failure failure)
      implements Serializable {
    Part withPieces(int number, List<Piece> some) {
      return new Part(attempt, number, plan, some, null, null);
    }
  }

  /** Returns a part for each file, and one with none, so that even empty inputs give a result. */
  public List<Part> plan(Ledger ledger) {
    if (ledger.reasonToSkip(step) != null) {
      return List.of();
    }
    String attempt = UUID.randomUUID().toString();
    Part none = new Part(attempt, 0, null, List.of(), null, null);
    return unlessFailed(none, () -> listFiles(ledger, attempt));
  }

  private List<Part> listFiles(Ledger ledger, String attempt) {
    try (Workspace workspace = new Workspace(ledger)) {
      Join join = (Join) step.work();
      List<MemoryTable.Files> inputs =
          join.inputs().stream().map(input -> workspace.files(input.table())).toList();
      BucketJoin plan = BucketJoin.of(join, inputs, context);
      Part empty = new Part(attempt, 0, plan.withoutSplitFiles(), List.of(), null, null);
      Stream<Part> files = plan.files().stream().map(file -> empty.withPieces(0, List.of(file)));
      return Stream.concat(Stream.of(empty), files).toList();
    }
  }

  /** Returns a part for each bucket that a file has rows in. */
  public List<Part> split(Part file) {
    return file.pieces().isEmpty() ? List.of(file) : unlessFailed(file, () -> splitFile(file));
  }

  private List<Part> splitFile(Part file) {
    List<Piece> pieces = requireNonNull(file.plan()).split(file.pieces().get(0), context);
    return pieces.stream().collect(Collectors.groupingBy(Piece::bucket)).entrySet().stream()
        .map(bucket -> file.withPieces(bucket.getKey(), bucket.getValue()))
        .toList();
  }

  /** Joins one bucket, separately for each attempt of the first step. */
  public List<Part> join(List<Part> bucket) {
    List<Part> joined = new ArrayList<>();
    for (List<Part> parts :
        bucket.stream().collect(Collectors.groupingBy(Part::attempt)).values()) {
      Part first =
          parts.stream().filter(part -> part.failure() != null).findFirst().orElse(parts.get(0));
      joined.addAll(unlessFailed(first, () -> List.of(joinParts(first, parts))));
    }
    return joined;
  }

  private Part joinParts(Part first, List<Part> parts) {
    // If the runner has split a file twice, only one set of its pieces may count.
    Map<List<Integer>, List<Piece>> byFile = new HashMap<>();
    for (Part part : parts) {
      if (!part.pieces().isEmpty()) {
        Piece piece = part.pieces().get(0);
        byFile.putIfAbsent(List.of(piece.input(), piece.file()), part.pieces());
      }
    }
    List<Piece> pieces = byFile.values().stream().flatMap(List::stream).toList();
    MemoryTable.Files result = requireNonNull(first.plan()).join(pieces, context);
    return new Part(first.attempt(), first.bucket(), first.plan(), List.of(), result, null);
  }

  /** Returns one part for each bucket of one attempt, or throws that attempt's failure. */
  static List<Part> results(List<Part> all) {
    Map<Integer, Part> byBucket = new TreeMap<>();
    for (Part part : all) {
      if (part.attempt().equals(all.get(0).attempt())) {
        if (part.failure() != null) {
          throw new TidemarkException(part.failure().message());
        }
        byBucket.putIfAbsent(part.bucket(), part);
      }
    }
    return List.copyOf(byBucket.values());
  }

  private List<Part> unlessFailed(Part part, Supplier<List<Part>> work) {
    try {
      return part.failure() != null ? List.of(part) : StepRunner.retrying(step, work);
    } catch (RuntimeException e) {
      return List.of(new Part(part.attempt(), 0, null, List.of(), null, Failure.of(e)));
    }
  }
}
