// Sums the numbers in a spreadsheet whose cells also hold text. It tells text from numbers by
// catching NumberFormatException, and more than half of the cells are text.
// Kind: exceptions

import java.util.Random;

class parse_by_exception {
    static final class Totals {
        long sum;
        int numbers, labels;

        void addNumber(int value) {
            sum += value;
            numbers++;
        }
    }

    static String[] makeCells(int count) {
        String[] labels = {"n/a", "pending", "see note", "-", "total"};
        Random random = new Random(11);
        String[] cells = new String[count];
        for (int i = 0; i < count; i++) {
            boolean text = random.nextInt(10) < 6;
            cells[i] = text ? labels[i % labels.length] : Integer.toString(random.nextInt(100000));
        }
        return cells;
    }

    static void addUp(String[] cells, Totals totals) {
        for (String cell : cells) {
            try {
                totals.addNumber(Integer.parseInt(cell)); // guilty
            } catch (NumberFormatException notANumber) {
                totals.labels++;
            }
        }
    }

    static boolean isNumber(String cell) {
        for (int i = 0; i < cell.length(); i++) {
            if (cell.charAt(i) < '0' || cell.charAt(i) > '9') {
                return false;
            }
        }
        return !cell.isEmpty();
    }

    static void addUpMended(String[] cells, Totals totals) {
        for (String cell : cells) {
            if (isNumber(cell)) {
                totals.addNumber(Integer.parseInt(cell));
            } else {
                totals.labels++;
            }
        }
    }

    public static void main(String[] args) {
        boolean mended = args.length > 0 && args[0].equals("mended");
        int repeats = mended ? 50 : 1;
        String[] cells = makeCells(50000);
        Totals totals = null;
        for (int r = 0; r < repeats; r++) {
            totals = new Totals();
            for (int sheet = 0; sheet < 24; sheet++) {
                if (mended) {
                    addUpMended(cells, totals);
                } else {
                    addUp(cells, totals);
                }
            }
        }
        System.out.printf("%d numbers sum to %d; %d labels%n", totals.numbers, totals.sum,
                totals.labels);
    }
}
