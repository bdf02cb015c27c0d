#pragma once

// Shape functions include this header of the device runtime, and use nothing of it.
