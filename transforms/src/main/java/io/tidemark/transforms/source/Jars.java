package io.tidemark.transforms.source;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.Locations;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.store.LocalStore;
import io.tidemark.transforms.store.Scratch;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.lang.reflect.InvocationTargetException;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Users' jars, and the classes in them. */
public record Jars(List<String> locations, Stores stores) {
  private static final Map<List<String>, ClassLoader> LOADERS = new ConcurrentHashMap<>();

  /**
   * Returns this process's loader. A local jar that a worker lacks has been put on its class path
   * by the runner.
   */
  public ClassLoader loader() {
    return LOADERS.computeIfAbsent(
        locations,
        all ->
            new URLClassLoader(
                all.stream().flatMap(this::localPaths).map(Jars::url).toArray(URL[]::new),
                Jars.class.getClassLoader()));
  }

  private Stream<String> localPaths(String location) {
    if (Locations.isLocal(location)) {
      return Stream.of(LocalStore.at(location).locate(""));
    }
    Store remote = stores.at(location);
    Stream<String> names =
        location.endsWith(".jar")
            ? Stream.of("")
            : remote.sizes("").keySet().stream().filter(name -> name.endsWith(".jar")).sorted();
    return names.map(name -> download(remote, name));
  }

  private static String download(Store remote, String name) {
    String copy = "jars/" + UUID.randomUUID() + ".jar";
    Scratch.store().copyIn(remote, name, copy);
    return Scratch.store().locate(copy);
  }

  private static URL url(String path) {
    try {
      return Path.of(path).toUri().toURL();
    } catch (MalformedURLException e) {
      throw new IllegalStateException(e);
    }
  }

  /**
   * Returns a new instance of the class that an option names, or throws {@link BadOptionException}.
   */
  public <T> T create(String option, String jarsOption, String className, Class<T> type) {
    try {
      return Class.forName(className, true, loader())
          .asSubclass(type)
          .getConstructor()
          .newInstance();
    } catch (ClassNotFoundException e) {
      throw new BadOptionException(
          "--%s: no jar has the class %s. Give its full name, and its jar in --%s or in the program's lib/ext."
              .formatted(option, className, jarsOption));
    } catch (ClassCastException
        | NoSuchMethodException
        | IllegalAccessException
        | InstantiationException e) {
      throw new BadOptionException(
          "--%s: %s must be a public class that implements %s, with a public constructor that takes nothing."
              .formatted(option, className, type.getName()));
    } catch (InvocationTargetException | LinkageError e) {
      throw new BadOptionException(
          "--%s: %s could not be started: %s. Check that --%s has all that it needs."
              .formatted(option, className, Failure.innermostLine(e), jarsOption));
    }
  }
}
