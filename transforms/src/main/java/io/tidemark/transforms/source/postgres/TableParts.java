package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.postgres.Relations.Relation;
import io.tidemark.transforms.source.postgres.Relations.Selected;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Divides a table into the parts that readers lock and scan one at a time. */
record TableParts(Selected table, StorageCatalog storage) {
  private Relation root() {
    return table.root();
  }

  /** System columns need a grant on the whole table, and mean something only in a heap. */
  boolean hasPages() {
    return root().granted()
        && !table.managed()
        && table.members().stream().allMatch(member -> storage.of(member).file() != null);
  }

  /**
   * Returns the parts. The first case that applies to every member decides:
   *
   * <ol>
   *   <li>An extension's table is one part, under its plain name.
   *   <li>A member is read by its own name or, if this role may read it only through the parent,
   *       with its partition's constraint, which prunes the others.
   *   <li>All members are one part. A hash partition's constraint prunes nothing, and a child by
   *       inheritance has none.
   * </ol>
   *
   * <p>The members are listed either way, because attaching a partition waits for no reader.
   */
  List<SourceTable.Part> parts() {
    if (table.managed()) {
      return List.of(plain());
    }
    List<Relation> throughParent =
        table.members().stream().filter(member -> !isReadByName(member)).toList();
    if (table.members().isEmpty()
        || !throughParent.stream().allMatch(member -> root().granted() && member.partition())) {
      return List.of(whole());
    }
    Map<Long, String> constraints = storage.constraints(throughParent);
    if (constraints.values().stream()
        .anyMatch(constraint -> constraint.contains("satisfies_hash_partition"))) {
      return List.of(whole());
    }
    boolean hasPages = hasPages();
    List<SourceTable.Part> parts = new ArrayList<>();
    for (Relation member : table.members()) {
      String constraint =
          "tableoid = " + member.oid() + " AND " + constraints.getOrDefault(member.oid(), "true");
      parts.add(
          isReadByName(member)
              ? part("ONLY ", member, List.of(member), null, hasPages)
              : part("", root(), List.of(member), constraint, hasPages));
    }
    return parts;
  }

  /**
   * A grant on the parent does not cover its partitions, and its policies apply only through it.
   */
  private boolean isReadByName(Relation member) {
    return member.equals(root())
        || (member.granted() && !storage.of(member).secured() && !storage.of(root()).secured());
  }

  private SourceTable.Part whole() {
    String condition = "tableoid IN (" + Relations.oids(table.members().stream()) + ")";
    return part("", root(), table.members(), root().granted() ? condition : null, hasPages());
  }

  /** Returns the table as a user would name it, which relies on nothing but that name. */
  SourceTable.Part plain() {
    String others = "tableoid NOT IN (" + Relations.oids(table.leftOut().stream()) + ")";
    String condition = table.leftOut().isEmpty() ? null : others;
    return part("", root(), List.of(root()), condition, /* hasPages= */ false);
  }

  private SourceTable.Part part(
      String only,
      Relation named,
      List<Relation> members,
      @Nullable String condition,
      boolean hasPages) {
    List<StorageCatalog.Storage> files = members.stream().map(storage::of).toList();
    return new SourceTable.Part(
        members.stream().map(member -> Long.toString(member.oid())).toList(),
        only + named.sql() + " AS " + POSTGRES.quote(root().name()),
        condition,
        "to_regclass(%s)::oid = %s".formatted(POSTGRES.literal(named.sql()), named.oid()),
        hasPages ? files.stream().map(StorageCatalog.Storage::file).collect(joining(",")) : null,
        files.stream().mapToLong(StorageCatalog.Storage::bytes).sum(),
        files.stream().mapToLong(StorageCatalog.Storage::pages).sum(),
        files.stream().mapToLong(StorageCatalog.Storage::rows).sum());
  }
}
