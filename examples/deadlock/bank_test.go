// Package bank has a test that deadlocks, for trying timebox on. It is a module of its own, so that the project's
// tests leave it out.
package bank

import (
	"sync"
	"testing"
)

var buyer, seller sync.Mutex

// bothBegun makes sure that each goroutine has its first lock before either tries its second.
var bothBegun sync.WaitGroup

func TestPayAndRefund(*testing.T) {
	var done sync.WaitGroup
	bothBegun.Add(2)
	done.Go(pay)
	done.Go(refund)
	done.Wait()
}

func pay() {
	buyer.Lock()
	bothBegun.Done()
	bothBegun.Wait()
	seller.Lock()
}

func refund() {
	seller.Lock()
	bothBegun.Done()
	bothBegun.Wait()
	buyer.Lock()
}
