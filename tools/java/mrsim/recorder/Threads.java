package mrsim.recorder;

import java.util.Arrays;

/** Inspects the stack of a thread that runs Hadoop's code. */
public final class Threads {
  private Threads() {}

  /**
   * Returns whether {@code stack} is inside a {@link Thread#sleep} that {@code caller} invoked. The
   * number of frames inside {@code Thread} depends on the JDK.
   */
  public static boolean isSleepingIn(StackTraceElement[] stack, Class<?> caller) {
    return stack.length > 0
        && stack[0].getMethodName().startsWith("sleep")
        && Arrays.stream(stack)
            .map(StackTraceElement::getClassName)
            .dropWhile(Thread.class.getName()::equals)
            .limit(1)
            .anyMatch(caller.getName()::equals);
  }
}
