/** Java that calls into an OpenMP region. */
public class Parallel {
    static native void inRegion();

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        inRegion();
    }
}
