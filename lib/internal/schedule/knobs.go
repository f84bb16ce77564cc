package schedule

const (
	kZ           = 3.2
	kTail        = 11
	kBurstMemory = 256
	kMemory      = 0.5
	kBurstMargin = 1.3
	kWiden       = 0.2
	kNarrow      = 0.2
	kSpare       = 1.1
	kGuard       = 1.0
	kGather      = 1.5
)
