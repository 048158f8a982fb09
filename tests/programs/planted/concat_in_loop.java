// Exports a stock list as CSV text for each day and takes its checksum. It builds the text with
// += in a loop, which makes a new copy of everything so far for every row.
// Kind: allocation

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

class concat_in_loop {
    static final int DAYS = 900;

    record Part(int number, String name, int count, int cents) {
        long value() {
            return (long) count * cents;
        }
    }

    static List<Part> makeStock(int size) {
        String[] names = {"bolt", "washer", "hinge", "bracket", "spring", "gasket"};
        Random random = new Random(10);
        List<Part> stock = new ArrayList<>(size);
        for (int number = 0; number < size; number++) {
            String name = names[random.nextInt(names.length)];
            stock.add(new Part(number, name, random.nextInt(500), 5 + random.nextInt(900)));
        }
        return stock;
    }

    static String export(int day, List<Part> stock) {
        String text = "day " + day + "\n";
        for (Part part : stock) {
            text += part.number() + "," + part.name() + "," + part.value() + "\n"; // guilty
        }
        return text;
    }

    static String exportMended(int day, List<Part> stock) {
        StringBuilder text = new StringBuilder(20 * stock.size());
        text.append("day ").append(day).append('\n');
        for (Part part : stock) {
            text.append(part.number()).append(',').append(part.name()).append(',');
            text.append(part.value()).append('\n');
        }
        return text.toString();
    }

    static int checksum(String text) {
        int low = 1, high = 0;
        for (int i = 0; i < text.length(); i++) {
            low = (low + text.charAt(i)) % 65521;
            high = (high + low) % 65521;
        }
        return high << 16 | low;
    }

    public static void main(String[] args) {
        boolean mended = args.length > 0 && args[0].equals("mended");
        int repeats = mended ? 9 : 1;
        List<Part> stock = makeStock(500);
        long sums = 0;
        for (int r = 0; r < repeats; r++) {
            for (int day = 1; day <= DAYS; day++) {
                sums += checksum(mended ? exportMended(day, stock) : export(day, stock));
            }
        }
        System.out.println("checksum " + sums / repeats);
    }
}
