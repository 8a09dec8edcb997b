package io.tidemark.transforms.incremental;

import java.io.Serializable;
import java.util.Set;
import java.util.stream.Collectors;

/** Transactions that may still commit, by whatever names the source gives them. */
public record OpenTransactions(Set<String> running, Set<String> prepared) implements Serializable {
  public static final OpenTransactions NONE = new OpenTransactions(Set.of(), Set.of());

  public boolean isEmpty() {
    return running.isEmpty() && prepared.isEmpty();
  }

  /** Returns those of these that may still be open. */
  public OpenTransactions remainingIn(OpenTransactions now) {
    // A running transaction changes its name when it is prepared, so any prepared one may be it.
    return new OpenTransactions(
        common(running, now.running),
        running.isEmpty() ? common(prepared, now.prepared) : now.prepared);
  }

  private static Set<String> common(Set<String> some, Set<String> others) {
    return some.stream().filter(others::contains).collect(Collectors.toUnmodifiableSet());
  }
}
