package ipc

import "github.com/timebox/timebox/internal/sys/xnu/abi"

const countUnread = abi.FIONREAD
