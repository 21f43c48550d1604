package supervisor

import (
	"errors"

	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/render"
)

// handOver gives the front the result, and serves it until it has the page to print. If the front
// dies first, the envelope says so. It returns the answer that the front then waits for.
func (s *supervisor) handOver(result engine.Result, save func() string) notice {
	if result.Cancel.Reason != engine.CallerDied {
		s.link.send(notice{Kind: noticeResult, Result: &result})
	}
	for o := range s.link.received {
		switch o.Kind {
		case orderSave:
			s.link.send(notice{Kind: noticeAnswer, ID: save()})
		case orderPrint:
			s.frontLeaves = o.Leaves
			err := s.print(o.Page)
			return notice{Kind: noticeAnswer, GaveUp: errors.Is(err, console.ErrGaveUp), NotWritten: err != nil}
		}
	}
	if result.Cancel.Reason != engine.CallerDied {
		engine.ByCallersDeath().Describe(&result.Report, "the run was already over")
	}
	s.printAlone(result.Report, save)
	return notice{Kind: noticeAnswer}
}

// print gives up on its reader at any further word from the front, at its death, or at a signal.
func (s *supervisor) print(page render.Page) error {
	giveUp, printed := make(chan struct{}), make(chan struct{})
	defer close(printed)
	go func() {
		defer close(giveUp)
		select {
		case <-s.link.received:
		case <-s.signals:
		case <-printed:
		}
	}()
	return s.console.Print(s.Delivery, page, giveUp)
}
