package io.tidemark.transforms.plan;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Divides work into lanes. A lane is the work that one connection does, item by item. */
public final class Lanes {
  private Lanes() {}

  /** Returns up to {@code count} lanes of similar weight, each with its heaviest work first. */
  public static <T> List<List<T>> deal(List<T> work, int count, ToLongFunction<T> weight) {
    List<List<T>> lanes =
        Stream.<List<T>>generate(ArrayList::new).limit(Math.min(count, work.size())).toList();
    long[] loads = new long[lanes.size()];
    for (T item : work.stream().sorted(Comparator.comparingLong(weight).reversed()).toList()) {
      int lightest = 0;
      for (int lane = 1; lane < loads.length; lane++) {
        lightest = loads[lane] < loads[lightest] ? lane : lightest;
      }
      lanes.get(lightest).add(item);
      loads[lightest] += Math.max(1, weight.applyAsLong(item));
    }
    return lanes;
  }
}
