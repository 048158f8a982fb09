// Follows a random walk and finds the square that it visits most. It formats a temporary string
// for the map's key at every step, where the pair of coordinates would do.
// Kind: allocation

package main

import (
	"fmt"
	"os"
)

const (
	side  = 40
	steps = 7000000
)

type square struct{ x, y int32 }

type walker struct {
	square
	state uint64
}

// step moves to a neighbouring square of a board whose edges wrap around.
func (w *walker) step() {
	w.state = w.state*6364136223846793005 + 1442695040888963407
	w.x = (w.x + side + int32((w.state>>32)%3) - 1) % side
	w.y = (w.y + side + int32((w.state>>48)%3) - 1) % side
}

func highest[K comparable](visits map[K]int) (most int) {
	for _, count := range visits {
		if count > most {
			most = count
		}
	}
	return most
}

func walk() (squares, most int) {
	w := walker{state: 9}
	visits := map[string]int{}
	for i := 0; i < steps; i++ {
		w.step()
		key := fmt.Sprintf("%d,%d", w.x, w.y) // guilty
		visits[key]++
	}
	return len(visits), highest(visits)
}

func walkMended() (squares, most int) {
	w := walker{state: 9}
	visits := map[square]int{}
	for i := 0; i < steps; i++ {
		w.step()
		visits[w.square]++
	}
	return len(visits), highest(visits)
}

func main() {
	job, repeats := walk, 1
	if len(os.Args) > 1 && os.Args[1] == "mended" {
		job, repeats = walkMended, 3
	}
	var squares, most int
	for r := 0; r < repeats; r++ {
		squares, most = job()
	}
	fmt.Printf("%d squares, at most %d visits\n", squares, most)
}
