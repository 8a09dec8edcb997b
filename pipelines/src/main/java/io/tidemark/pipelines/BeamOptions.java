package io.tidemark.pipelines;

import io.tidemark.options.OptionSet;
import java.io.IOException;
import java.net.URL;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/** Beam's own options. */
final class BeamOptions {
  private static final Pattern OPTIONAL_MODULE =
      Pattern.compile("/beam-(?!sdks-java-core)[^/]*\\.jar!");

  private BeamOptions() {}

  static boolean isKnown(String name) {
    String setter = "set" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
    return Stream.concat(
            Stream.of(PipelineOptions.class),
            PipelineOptionsFactory.getRegisteredOptions().stream())
        .flatMap(options -> Stream.of(options.getMethods()))
        .anyMatch(method -> method.getName().equals(setter));
  }

  /**
   * Hides the runners, the Google modules, and Beam's own options, from Beam's search for plug-ins,
   * unless the runner or the words may need them. They would double the time it takes to start.
   * Call it before any of Beam is used.
   */
  static void loadOnlyWhatIsNeeded(List<String> words) {
    Set<String> ours =
        Stream.of(Command.values())
            .flatMap(command -> OptionSet.declaredBy(command.options).keySet().stream())
            .collect(Collectors.toCollection(HashSet::new));
    ours.addAll(List.of("jobName", "tempLocation"));
    if (!Runners.prefersLocalRunner()
        || !words.stream()
            .filter(word -> word.startsWith("--"))
            .allMatch(word -> ours.contains(word.substring(2).replaceFirst("(?s)=.*", "")))) {
      return;
    }
    Thread thread = Thread.currentThread();
    thread.setContextClassLoader(
        new ClassLoader(thread.getContextClassLoader()) {
          @Override
          public Enumeration<URL> getResources(String name) throws IOException {
            List<URL> found = Collections.list(super.getResources(name));
            if (name.startsWith("META-INF/services/org.apache.beam.")) {
              found.removeIf(
                  url ->
                      name.endsWith("PipelineOptionsRegistrar")
                          || OPTIONAL_MODULE.matcher(url.getPath()).find());
            }
            return Collections.enumeration(found);
          }
        });
  }
}
