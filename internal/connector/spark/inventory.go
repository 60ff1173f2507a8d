package spark

import "github.com/intact-el/intact/internal/connector"

func (dialect) Inventory() []connector.Specimen {
	return connector.Specimens(
		"BooleanType", "ByteType", "ShortType", "IntegerType", "LongType", "FloatType", "DoubleType", "DecimalType(18,4)",
		"StringType", "VarcharType(255)", "CharType(10)", "BinaryType", "DateType", "TimeType(6)", "TimestampType", "TimestampNTZType",
		"VariantType", "ArrayType(IntegerType)", "MapType(StringType,LongType)", "StructType", "NullType",
		"YearMonthIntervalType", "DayTimeIntervalType", "CalendarIntervalType",
	)
}
