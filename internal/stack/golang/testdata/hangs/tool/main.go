package main

import (
	"fmt"
	"time"
)

func main() {
	go func() {
		time.Sleep(time.Hour)
	}()
	fmt.Println("ready")
	<-make(chan int) // at: main
}
