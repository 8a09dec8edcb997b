package io.tidemark.transforms.store;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.Locations;
import io.tidemark.transforms.fault.TidemarkException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A location on a server. Its text is taken as Hadoop and gsutil take it, with no %-escapes.
 *
 * @param authority a NameNode, a name service or a bucket; may be empty
 */
record RemoteRoot(String scheme, String authority, List<String> names) {
  private static final Pattern FORM = Pattern.compile("\\w+:(?://([^/]*))?(/\\P{Cc}*)?");

  static RemoteRoot parse(String location, String example) {
    Matcher form = FORM.matcher(location);
    if (!form.matches() || (form.group(1) == null && form.group(2) == null)) {
      throw new BadOptionException(
          "%s is not a usable location. Write it as %s.".formatted(location, example));
    }
    List<String> names = split(requireNonNullElse(form.group(2), ""));
    if (names.contains("..")) {
      throw new BadOptionException("%s must not contain \"..\".".formatted(location));
    }
    return new RemoteRoot(Locations.scheme(location), requireNonNullElse(form.group(1), ""), names);
  }

  /** The same for a location that starts with a bucket. */
  static RemoteRoot parseBucket(String location, String example) {
    RemoteRoot root = parse(location, example);
    if (!root.authority.matches("[a-z0-9][-_a-z0-9.]+[a-z0-9]")) {
      throw new BadOptionException(
          "%s does not start with a bucket's name, which is in lower case. Write it as %s."
              .formatted(location, example));
    }
    return root;
  }

  private static List<String> split(String path) {
    return Stream.of(path.split("/", -1))
        .filter(name -> !name.isEmpty() && !name.equals("."))
        .toList();
  }

  /** Returns a path from the top of the server, with no slash at either end. */
  String resolve(String path) {
    List<String> below = split(path);
    if (below.contains("..")) {
      throw new TidemarkException(
          "%s lies outside %s, so it is left alone.".formatted(path, locate("")));
    }
    return Stream.concat(names.stream(), below.stream()).collect(joining("/"));
  }

  String locate(String path) {
    String resolved = resolve(path);
    return scheme + "://" + authority + (resolved.isEmpty() ? "" : "/" + resolved);
  }

  /** Returns how the names of the objects in a folder start. */
  String prefix(String folder) {
    String resolved = resolve(folder);
    return resolved.isEmpty() ? "" : resolved + "/";
  }
}
