package io.tidemark.options;

import java.io.Serializable;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The passwords among the driver's properties. They never leave the process that was given them.
 */
public final class Passwords implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Passwords are kept here and not in a field, because runners serialize even a local job. */
  private static final Map<UUID, Map<String, String>> IN_THIS_PROCESS = new ConcurrentHashMap<>();

  /** Equal passwords share an id, so that a process which repeats its job does not grow. */
  private static final Map<Map<String, String>, UUID> IDS = new ConcurrentHashMap<>();

  private final UUID id;

  Passwords(Map<String, String> properties) {
    Map<String, String> copy = Map.copyOf(properties);
    this.id = IDS.computeIfAbsent(copy, absent -> UUID.randomUUID());
    IN_THIS_PROCESS.put(id, copy);
  }

  /** Returns the passwords by property name. In another process the map is empty. */
  public Map<String, String> here() {
    return IN_THIS_PROCESS.getOrDefault(id, Map.of());
  }
}
