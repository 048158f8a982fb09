// Measures the length and the climb of a recorded route. It reads a LinkedList by index, so every
// point is reached by walking the list from one end.
// Kind: none

import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.Random;

class linked_list_by_index {
    record Point(double east, double north, double height) {}

    static final class Odometer {
        Point last = new Point(0, 0, 0);
        double length, climb;

        void moveTo(Point next) {
            double east = next.east() - last.east(), north = next.north() - last.north();
            length += Math.sqrt(east * east + north * north);
            climb += Math.max(0, next.height() - last.height());
            last = next;
        }
    }

    static void recordRoute(List<Point> route, int points) {
        Random random = new Random(12);
        double east = 0, north = 0, height = 0;
        for (int i = 0; i < points; i++) {
            east += random.nextDouble() * 4 - 1;
            north += random.nextDouble() * 4 - 2;
            height += random.nextDouble() - 0.5;
            route.add(new Point(east, north, height));
        }
    }

    static Odometer measure(List<Point> route) {
        Odometer odometer = new Odometer();
        for (int i = 0; i < route.size(); i++) {
            Point point = route.get(i); // guilty
            odometer.moveTo(point);
        }
        return odometer;
    }

    static Odometer measureMended(List<Point> route) {
        Odometer odometer = new Odometer();
        for (Point point : route) {
            odometer.moveTo(point);
        }
        return odometer;
    }

    public static void main(String[] args) {
        boolean mended = args.length > 0 && args[0].equals("mended");
        int repeats = mended ? 4000 : 1;
        List<Point> route = mended ? new ArrayList<>() : new LinkedList<>();
        recordRoute(route, 45000);
        Odometer odometer = null;
        for (int r = 0; r < repeats; r++) {
            odometer = mended ? measureMended(route) : measure(route);
        }
        System.out.printf("%.1f m long, %.1f m of climb%n", odometer.length, odometer.climb);
    }
}
