package schedule

const (
	kChance      = 1.1
	kZ           = 2.6
	kTail        = 9
	kBurstMemory = 256
	kMemory      = 1
	kBurstMargin = 1.3
	kWiden       = 0.3
	kNarrow      = 0.3
	kSpare       = 1.05
	kGuard       = 1.3
	kGather      = 1.5
)
