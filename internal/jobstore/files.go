package jobstore

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/timebox/timebox/internal/sys/ipc"
)

// maxFile is far above any file that a record holds beside its logs.
const maxFile = 32 << 20

func readFile(path string) ([]byte, error) {
	file, err := ipc.OpenRegular(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFile))
}

// writeFile reuses the blocks of a file that exists, which works on a full disk.
func writeFile(path string, content []byte) error {
	file, err := ipc.OpenRegular(path, os.O_WRONLY|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err == nil {
		err = file.Truncate(int64(len(content)))
	}
	return errors.Join(err, file.Close())
}

// usage returns the size of a record's files and when the latest changed.
func usage(dir string) (size int64, changed time.Time) {
	const block = 4096
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		size += (info.Size() + block - 1) / block * block
		if info.ModTime().After(changed) && entry.Name() != readsFile {
			changed = info.ModTime()
		}
	}
	return size, changed
}
