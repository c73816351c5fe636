// Answers each number with work that takes threads, collections and null checks by SIGSEGV.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.stream.IntStream;

public class Answering {
    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException missing) {
            return -1;
        }
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            int number = Integer.parseInt(line);
            long sum = IntStream.range(0, 100000).parallel()
                .mapToLong(i -> length(i % 9973 == 0 ? null : "x" + i * number)).sum();
            System.out.println("answer " + sum);
        }
    }
}
