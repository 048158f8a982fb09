// Counts the lines and words of a text file and takes its checksum. It reads the os.File one byte
// at a time, with no bufio.Reader, so every byte is a system call.
// Kind: small-io

package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"math/rand"
	"os"
)

const path = "read_byte_by_byte.txt"

type summary struct {
	lines, words int
	checksum     uint32
	inWord       bool
}

func (s *summary) add(b byte) {
	s.checksum = (s.checksum ^ uint32(b)) * 16777619
	if b == '\n' {
		s.lines++
	}
	letter := b > ' '
	if letter && !s.inWord {
		s.words++
	}
	s.inWord = letter
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func writeSample(size int) {
	const alphabet = "etaoinshrdlucmfwypvbgkjqxz     \n"
	random := rand.New(rand.NewSource(8))
	text := make([]byte, size)
	for i := range text {
		text[i] = alphabet[random.Intn(len(alphabet))]
	}
	check(os.WriteFile(path, text, 0o644))
}

func summarise(file *os.File) (s summary) {
	var one [1]byte
	for {
		_, err := file.Read(one[:]) // guilty
		if err == io.EOF {
			return s
		}
		check(err)
		s.add(one[0])
	}
}

func summariseMended(file *os.File) (s summary) {
	reader := bufio.NewReaderSize(file, 1<<16)
	for {
		b, err := reader.ReadByte()
		if err == io.EOF {
			return s
		}
		check(err)
		s.add(b)
	}
}

func main() {
	job, repeats := summarise, 1
	if len(os.Args) > 1 && os.Args[1] == "mended" {
		job, repeats = summariseMended, 100
	}
	writeSample(1400000)
	defer os.Remove(path)
	var s summary
	for r := 0; r < repeats; r++ {
		file, err := os.Open(path)
		check(err)
		s = job(file)
		check(file.Close())
	}
	fmt.Printf("%d lines, %d words, checksum %08x\n", s.lines, s.words, s.checksum)
}
